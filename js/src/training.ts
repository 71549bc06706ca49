// The loops of `fit` and `evaluate`. The engine takes each step.

import type { BeginRequest, StepResult } from "./calls.js";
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

function figuresOf({ figures, warnings }: StepResult): Figures {
  warn(warnings);
  return Object.fromEntries(figures.map(({ name, value }) => [name, value]));
}

function logsOf(figures: Figures, prefix = ""): Logs {
  const logs: Logs = {};
  for (const [name, value] of Object.entries(figures)) {
    if (typeof value === "number") logs[prefix + name] = value;
    else for (const [i, one] of value.entries()) logs[`${prefix}${name}[${i}]`] = one;
  }
  return logs;
}

function beginning(feed: Feed, trains: boolean): BeginRequest {
  return { data: feed.whole ?? {}, trains, batch_size: feed.batchSize };
}

// These work on a copy of the model, so that a training can go on afterwards.

export function evaluateSync(engine: Engine, feed: ArrayFeed): Figures {
  const judge = new Engine(engine);
  try {
    warn(judge.sync.begin(beginning(feed, false)).warnings);
    let figures: Figures = {};
    for (const batch of feed.epoch()) figures = figuresOf(judge.sync.step({ batch }));
    return figures;
  } finally {
    judge.sync.dispose();
  }
}

async function judged<T>(
  engine: Engine,
  feed: Feed,
  use: (judge: Engine) => Promise<T>,
): Promise<T> {
  const judge = new Engine(engine);
  try {
    warn((await judge.async.begin(beginning(feed, false))).warnings);
    return await use(judge);
  } finally {
    judge.sync.dispose();
  }
}

export function evaluate(engine: Engine, feed: Feed): Promise<Figures> {
  return judged(engine, feed, async (judge) => {
    let figures: Figures | undefined;
    feed.rewind?.();
    for await (const batch of feed.epoch()) {
      figures = figuresOf(await judge.async.step({ batch }));
    }
    if (!figures) throw new RangeError("the data to evaluate has no batches");
    return figures;
  });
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
    private readonly model: { stopTraining: boolean },
    private readonly engine: Engine,
    private readonly args: LoopArgs,
  ) {
    this.#callbacks = [args.callbacks ?? []].flat();
    this.#classWeights = Object.entries(args.classWeight ?? {}).map(([key, x]) => [Number(key), x]);
    // Those of tf.callbacks stop a training through their model.
    for (const callback of this.#callbacks) if ("model" in callback) callback.model = model;
  }

  async run(feed: Feed, validation?: Feed): Promise<History> {
    const { epochs = 1, initialEpoch = 0, verbose = 0 } = this.args;
    if (!Number.isInteger(epochs)) throw new RangeError(`epochs cannot be ${epochs}`);
    warn((await this.engine.async.begin(beginning(feed, true))).warnings);
    // Validation data that does not fit is to be refused now, not after an epoch.
    if (validation?.whole) await judged(this.engine, validation, () => Promise.resolve());
    const result = this.history;
    this.model.stopTraining = false;
    await this.#tell((callback) => callback.onTrainBegin?.({}));
    for (let epoch = initialEpoch; epoch < epochs && !this.#isStopped(); ++epoch) {
      await this.#tell((callback) => callback.onEpochBegin?.(epoch, {}));
      const logs = await this.#runEpoch(feed, epoch);
      if (validation) Object.assign(logs, logsOf(await evaluate(this.engine, validation), "val_"));
      result.epoch.push(epoch);
      for (const [name, value] of Object.entries(logs)) (result.history[name] ??= []).push(value);
      if (verbose > 0) {
        const figures = Object.entries(logs).map(([name, x]) => `${name} ${x.toPrecision(4)}`);
        console.log([`epoch ${epoch + 1}/${epochs}`, ...figures].join("  "));
      }
      await this.#catchUpFor("onEpochEnd");
      await this.#tell((callback) => callback.onEpochEnd?.(epoch, logs));
    }
    await this.engine.async.finish();
    await this.#catchUpFor("onTrainEnd");
    await this.#tell((callback) => callback.onTrainEnd?.({}));
    return result;
  }

  #isStopped(): boolean {
    return this.model.stopTraining;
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

  async #runEpoch(feed: Feed, epoch: number): Promise<Logs> {
    let means: Logs = {};
    let seen = 0;
    let batch = 0;
    for await (const samples of feed.epoch()) {
      const size = countOf(samples);
      await this.#tell((callback) => callback.onBatchBegin?.(batch, { batch, size }));
      const result = await this.engine.async.step({
        batch: samples,
        class_weights: this.#classWeights,
        begins_epoch: batch === 0,
      });
      const after = logsOf(figuresOf(result));
      const logs = { batch, size, ...logsOfBatch(means, after, seen, size) };
      await this.#catchUpFor("onBatchEnd");
      await this.#tell((callback) => callback.onBatchEnd?.(batch, logs));
      means = after;
      seen += size;
      ++batch;
      if (this.#isStopped()) break;
    }
    if (batch > 0) return means;
    throw new RangeError(
      `the dataset has no batches for epoch ${epoch + 1}; a generator serves only once, so give ` +
        "the function that makes it",
    );
  }
}
