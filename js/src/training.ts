// Feeds the engine the batches of `fit` and `evaluate`, and calls the user's callbacks.

import type { NamedFigure, StepResult } from "./calls.js";
import { Engine, warn } from "./engine.js";
import { type ArrayFeed, type Feed, countOf } from "./feeds.js";

/** A metric with a number for each class or threshold has a key for each: `f1_score[0]`. */
export type Logs = Record<string, number>;
export type Figures = Record<string, number | number[]>;

/** Each hook is awaited. */
export interface Callback {
  onTrainBegin?(logs: Logs): unknown;
  onEpochBegin?(epoch: number, logs: Logs): unknown;
  onBatchBegin?(batch: number, logs: Logs): unknown;
  onBatchEnd?(batch: number, logs: Logs): unknown;
  onEpochEnd?(epoch: number, logs: Logs): unknown;
  onTrainEnd?(logs: Logs): unknown;
}

export interface LoopArgs {
  epochs?: number;
  initialEpoch?: number;
  /** From 1 up, a line is printed for each epoch. */
  verbose?: number;
  callbacks?: Callback | Callback[];
  classWeight?: Record<number, number>;
}

export interface History {
  epoch: number[];
  history: Record<string, number[]>;
}

function figuresOf(figures: NamedFigure[]): Figures {
  return Object.fromEntries(figures.map(({ name, value }) => [name, value]));
}

function figuresAfter({ figures, warnings }: StepResult): Figures {
  warn(warnings);
  return figuresOf(figures);
}

function logsOf(figures: Figures): Logs {
  const logs: Logs = {};
  for (const [name, value] of Object.entries(figures)) {
    if (typeof value === "number") logs[name] = value;
    else for (const [i, one] of value.entries()) logs[`${name}[${i}]`] = one;
  }
  return logs;
}

/** Refuses samples that do not fit before the first step, if they are known beforehand. */
async function check(engine: Engine, { whole, batchSize }: Feed, trains: boolean): Promise<void> {
  if (!whole || !batchSize) return;
  warn((await engine.async.check_samples({ data: whole, trains, batch_size: batchSize })).warnings);
}

/** Gives an evaluation or a validation its batches, which are the same ones each time. */
async function feedFromStart(engine: Engine, feed: Feed): Promise<Figures> {
  let figures: Figures | undefined;
  feed.rewind?.();
  for await (const batch of feed.epoch()) {
    figures = figuresAfter(await engine.async.step({ batch }));
  }
  if (!figures) throw new RangeError("the data to evaluate has no batches");
  return figures;
}

// These two work on a copy of the model, so that a training can go on afterwards.

export function evaluateSync(engine: Engine, feed: ArrayFeed): Figures {
  const copy = new Engine(engine);
  try {
    copy.sync.begin_evaluation();
    warn(copy.sync.check_samples({ data: feed.whole, batch_size: feed.batchSize }).warnings);
    let figures: Figures = {};
    for (const batch of feed.epoch()) figures = figuresAfter(copy.sync.step({ batch }));
    return figures;
  } finally {
    copy.sync.dispose();
  }
}

export async function evaluate(engine: Engine, feed: Feed): Promise<Figures> {
  const copy = new Engine(engine);
  try {
    await copy.async.begin_evaluation();
    await check(copy, feed, false);
    return await feedFromStart(copy, feed);
  } finally {
    copy.sync.dispose();
  }
}

/** The engine gives means over the epoch so far, and TensorFlow.js a batch's loss and accuracy. */
function logsOfBatch(before: Logs, after: Logs, seen: number, size: number): Logs {
  const logs = { ...after };
  for (const name of Object.keys(before).filter((key) => /(loss|acc|accuracy)$/i.test(key))) {
    logs[name] += ((after[name] - before[name]) * seen) / size;
  }
  return logs;
}

export class Training {
  readonly history: History = { epoch: [], history: {} };
  readonly #callbacks: Callback[];
  readonly #classWeights: [number, number][];
  #nextCatchUp = 0;

  constructor(
    private readonly model: { stopTraining: unknown },
    private readonly engine: Engine,
    private readonly args: LoopArgs,
  ) {
    this.#callbacks = [args.callbacks ?? []].flat();
    this.#classWeights = Object.entries(args.classWeight ?? {}).map(([key, x]) => [Number(key), x]);
    // Those of tf.callbacks stop a training through their model.
    for (const callback of this.#callbacks) if ("model" in callback) callback.model = model;
  }

  /** Does what the engine's loop of epochs asks for, until that has finished. */
  async run(feed: Feed, validation?: Feed): Promise<History> {
    const { epochs = 1, initialEpoch = 0 } = this.args;
    if (!Number.isInteger(epochs)) throw new RangeError(`epochs cannot be ${epochs}`);
    const calls = this.engine.async;
    await check(this.engine, feed, true);
    if (validation) await check(this.engine, validation, false);
    await calls.begin_training({ epochs, initial_epoch: initialEpoch, validates: !!validation });
    this.model.stopTraining = false;
    await this.#tell((callback) => callback.onTrainBegin?.({}));
    for (;;) {
      const { phase, epoch, figures } = await calls.advance({ stop: this.#isStopped() });
      if (phase === "finished") break;
      if (phase === "training") await this.#feedEpoch(feed, epoch);
      if (phase === "validating" && validation) await feedFromStart(this.engine, validation);
      if (phase === "epoch_ended") await this.#reportEpoch(epoch, logsOf(figuresOf(figures)));
    }
    await this.#catchUpFor("onTrainEnd");
    await this.#tell((callback) => callback.onTrainEnd?.({}));
    return this.history;
  }

  // A callback in plain JavaScript may set it to any value.
  #isStopped(): boolean {
    return Boolean(this.model.stopTraining);
  }

  async #tell(hook: (callback: Callback) => unknown): Promise<void> {
    for (const callback of this.#callbacks) await hook(callback);
  }

  // Such a hook may well try the model out. Between batches, this gets a tenth of the time at most.
  async #catchUpFor(hook: keyof Callback): Promise<void> {
    const start = performance.now();
    if (hook === "onBatchEnd" && start < this.#nextCatchUp) return;
    if (this.#callbacks.some((callback) => hook in callback)) await this.engine.catchUp();
    this.#nextCatchUp = start + 10 * (performance.now() - start);
  }

  async #reportEpoch(epoch: number, logs: Logs): Promise<void> {
    const { epochs = 1, verbose = 0 } = this.args;
    const { history } = this.history;
    this.history.epoch.push(epoch);
    for (const [name, value] of Object.entries(logs)) (history[name] ??= []).push(value);
    if (verbose > 0) {
      const figures = Object.entries(logs).map(([name, x]) => `${name} ${x.toPrecision(4)}`);
      console.log([`epoch ${epoch + 1}/${epochs}`, ...figures].join("  "));
    }
    await this.#catchUpFor("onEpochEnd");
    await this.#tell((callback) => callback.onEpochEnd?.(epoch, logs));
  }

  async #feedEpoch(feed: Feed, epoch: number): Promise<void> {
    await this.#tell((callback) => callback.onEpochBegin?.(epoch, {}));
    let means: Logs = {};
    let seen = 0;
    let batch = 0;
    for await (const samples of feed.epoch()) {
      const size = countOf(samples);
      await this.#tell((callback) => callback.onBatchBegin?.(batch, { batch, size }));
      const result = await this.engine.async.step({
        batch: samples,
        class_weights: this.#classWeights,
      });
      const after = logsOf(figuresAfter(result));
      const logs = { batch, size, ...logsOfBatch(means, after, seen, size) };
      await this.#catchUpFor("onBatchEnd");
      await this.#tell((callback) => callback.onBatchEnd?.(batch, logs));
      means = after;
      seen += size;
      ++batch;
      if (this.#isStopped()) break;
    }
    if (batch > 0) return;
    throw new RangeError(
      `the dataset has no batches for epoch ${epoch + 1}; a generator serves only once, so give ` +
        "the function that makes it",
    );
  }
}
