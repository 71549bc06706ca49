// A loaded model, with TensorFlow.js's names for what it does.

import { type IOHandler, type SaveResult, readArtifacts } from "./artifacts.js";
import { type CompileArgs, objectiveOf } from "./compile.js";
import { seededRandom } from "./create.js";
import { type Answer, type Engine, refuse, warn } from "./engine.js";
import { ArrayFeed, type Dataset, type Feed, StreamFeed, samplesOf } from "./feeds.js";
import {
  type AnyTensor,
  type Tensors,
  isByName,
  isFromTfjs,
  makeTensor,
  named,
} from "./interop.js";
import { platform } from "./platform.js";
import type { Report, ReportedTensor } from "./report.js";
import type { Tensor } from "./tensor.js";
import { type History, type Logs, type LoopArgs, Training } from "./training.js";
import { evaluate, evaluateSync } from "./training.js";

const USUAL_BATCH_SIZE = 32;

export interface TensorInfo {
  name: string;
  dtype: string;
  /** A free size is null. There is no shape if the rank is unknown. */
  shape?: (number | null)[];
}

export interface PredictArgs {
  batchSize?: number;
  verbose?: boolean;
}

type Validation = [x: Tensors, y: Tensors, sampleWeight?: Tensors];

export interface FitArgs extends LoopArgs {
  batchSize?: number;
  shuffle?: boolean;
  validationSplit?: number;
  validationData?: Validation;
  sampleWeight?: Tensors;
  /** These two are not supported. */
  stepsPerEpoch?: never;
  validationSteps?: never;
}

export interface FitDatasetArgs extends LoopArgs {
  batchesPerEpoch?: number;
  validationData?: Validation | Dataset;
  validationBatches?: number;
  validationBatchSize?: number;
}

export interface SaveArgs {
  /** By default the one that the path's ending names, or else TensorFlow.js's. */
  format?: string;
  /** A model that has been trained is saved with its optimizer in any case. */
  includeOptimizer?: boolean;
  trainableOnly?: false;
}

function described({ name, dtype, shape }: ReportedTensor): TensorInfo {
  return { name, dtype, shape: shape?.map((size) => (typeof size === "number" ? size : null)) };
}

function oneOrAll<T>(items: T[]): T | T[] {
  return items.length === 1 ? items[0] : items;
}

function scalarsOf(logs: Logs, forTfjs: boolean): AnyTensor[] {
  return Object.values(logs).map((value) =>
    makeTensor({ dtype: "float32", shape: [], values: Float32Array.of(value) }, forTfjs),
  );
}

/** Given TensorFlow.js's tensors, its methods give TensorFlow.js's back. */
export class Model {
  /** A callback may set it to end the training after the current step. */
  stopTraining = false;
  readonly #engine: Engine;
  readonly #random: () => number;
  readonly #answersByName: boolean;
  #declared: Report | undefined;
  #isTraining = false;

  /** Use `loadLayersModel` or `loadGraphModel` instead. */
  constructor(engine: Engine, declared: Report | undefined, seed: number, answersByName: boolean) {
    this.#engine = engine;
    this.#declared = declared;
    this.#random = seededRandom(seed);
    this.#answersByName = answersByName;
  }

  get inputs(): TensorInfo[] {
    return (this.#declared ??= this.check()).inputs.map(described);
  }

  get outputs(): TensorInfo[] {
    return (this.#declared ??= this.check()).outputs.map(described);
  }

  get inputNames(): string[] {
    return this.inputs.map(({ name }) => name);
  }

  get outputNames(): string[] {
    return this.outputs.map(({ name }) => name);
  }

  get inputNodes(): string[] {
    return this.inputNames;
  }

  get outputNodes(): string[] {
    return this.outputNames;
  }

  /** Whether it will run on `x`, and with `y` whether it will train. Nothing is computed. */
  check(x?: Tensors, y?: Tensors, { target }: { target?: string } = {}): Report {
    const data = { inputs: named(x), labels: named(y) };
    return this.#engine.call("check", { target }, data).report as Report;
  }

  countParams(): number {
    return this.#engine.call("inspect").parameters as number;
  }

  /** Prints the layers or nodes with derived shapes, in columns as wide as they need to be. */
  summary(
    _lineLength?: number,
    _positions?: number[],
    print: (line: string) => void = console.log,
  ): void {
    const text = this.#engine.call("inspect").text as string;
    for (const line of text.trimEnd().split("\n")) print(line);
  }

  predict<T extends AnyTensor = Tensor>(x: Tensors<T>, args: PredictArgs = {}): Tensors<T> {
    return this.#results(x, this.#engine.call(...this.#prediction(x, args)), true);
  }

  async predictAsync<T extends AnyTensor = Tensor>(
    x: Tensors<T>,
    args: PredictArgs = {},
  ): Promise<Tensors<T>> {
    return this.#results(x, await this.#engine.callAsync(...this.#prediction(x, args)), true);
  }

  /** `outputs` may name inner layers or tensors. */
  execute<T extends AnyTensor = Tensor>(x: Tensors<T>, outputs?: string | string[]): T | T[] {
    return this.#results(x, this.#engine.call(...this.#prediction(x, {}, outputs))) as T | T[];
  }

  async executeAsync<T extends AnyTensor = Tensor>(
    x: Tensors<T>,
    outputs?: string | string[],
  ): Promise<T | T[]> {
    const answer = await this.#engine.callAsync(...this.#prediction(x, {}, outputs));
    return this.#results(x, answer) as T | T[];
  }

  /** Stateful recurrent layers start anew. */
  resetStates(): void {
    this.#engine.call("reset_states");
  }

  /** What is left out stays as the model was saved. */
  compile(args: CompileArgs): void {
    if (this.#isTraining) throw new Error("the model cannot be compiled while it trains");
    this.#engine.call("compile", objectiveOf(args));
    if (args.classes !== undefined) this.#declared = undefined;
  }

  async fit(x: Tensors, y: Tensors, args: FitArgs = {}): Promise<History> {
    refuse("stepsPerEpoch in fit; use fitDataset", args.stepsPerEpoch);
    refuse("validationSteps in fit; use fitDataset", args.validationSteps);
    const { batchSize, shuffle = true, validationData, validationSplit } = args;
    const feed = this.#feed([x, y, args.sampleWeight], batchSize, shuffle);
    if (validationData) return this.#train(args, feed, this.#feed(validationData, batchSize));
    return validationSplit
      ? this.#train(args, ...feed.holdBack(validationSplit))
      : this.#train(args, feed);
  }

  async fitDataset(dataset: Dataset, args: FitDatasetArgs = {}): Promise<History> {
    const { validationData: data, validationBatches, validationBatchSize } = args;
    const isArrays = Array.isArray(data) && !Object.hasOwn(data[0], "xs");
    const validation = isArrays
      ? this.#feed(data, validationBatchSize)
      : data && new StreamFeed(data as Dataset, validationBatches);
    return this.#train(args, new StreamFeed(dataset, args.batchesPerEpoch), validation);
  }

  /** The loss, or a list of it and the metrics, in inference mode. */
  evaluate<T extends AnyTensor = Tensor>(
    x: Tensors<T>,
    y: Tensors<T>,
    args: { batchSize?: number; sampleWeight?: Tensors; verbose?: number; steps?: never } = {},
  ): T | T[] {
    refuse("steps in evaluate; use evaluateDataset", args.steps);
    const logs = evaluateSync(this.#engine, this.#feed([x, y, args.sampleWeight], args.batchSize));
    return oneOrAll(scalarsOf(logs, isFromTfjs(x)) as T[]);
  }

  async evaluateDataset(
    dataset: Dataset,
    args: { batches?: number } = {},
  ): Promise<AnyTensor | AnyTensor[]> {
    const feed = new StreamFeed(dataset, args.batches);
    return oneOrAll(scalarsOf(await evaluate(this.#engine, feed), feed.isFromTfjs));
  }

  /** To a path, a `file://` URL or an IOHandler. */
  async save(destination: string | URL | IOHandler, args: SaveArgs = {}): Promise<SaveResult> {
    refuse("trainableOnly", args.trainableOnly);
    const write = async (path: string, format?: string) =>
      warn(await this.#engine.callAsync("save", { path, format, for_web: true, overwrites: true }));
    if (typeof destination === "string" || destination instanceof URL) {
      await write(platform.pathOf(destination.toString()), args.format);
      return { modelArtifactsInfo: { dateSaved: new Date(), modelTopologyType: "JSON" } };
    }
    refuse("a format for an IOHandler", args.format);
    if (!destination.save) throw new TypeError("the IOHandler has no `save`");
    return destination.save(
      await platform.withScratch(async (scratch) => {
        await write(`${scratch.path}/model`);
        return readArtifacts(scratch, "model");
      }),
    );
  }

  /** Frees the weights, the plans and the threads, once the calls under way have ended. */
  dispose(): void {
    this.#engine.call("dispose");
  }

  #prediction(x: Tensors, { batchSize }: PredictArgs, wanted?: string | string[]) {
    const outputs = typeof wanted === "string" ? [wanted] : wanted;
    const settings = { batch_size: batchSize, outputs, named: this.#answersByName || undefined };
    return ["predict", settings, { inputs: named(x) }] as const;
  }

  #results<T extends AnyTensor>(x: Tensors<T>, answer: Answer, mayName = false): Tensors<T> {
    const forTfjs = isFromTfjs(x);
    const tensors = warn(answer).tensors.map((raw) => makeTensor(raw, forTfjs) as T);
    if (!(mayName && this.#answersByName && answer.names && isByName(x))) return oneOrAll(tensors);
    return Object.fromEntries(answer.names.map((name, i) => [name, tensors[i]]));
  }

  #feed(data: Validation, batchSize?: number, shuffle = false): ArrayFeed {
    const declared = this.inputs.map(({ shape }) => shape?.[0]).find(Boolean);
    const size = batchSize ?? declared ?? USUAL_BATCH_SIZE;
    return new ArrayFeed(samplesOf(...data), size, shuffle ? this.#random : undefined);
  }

  async #train(args: LoopArgs, feed: Feed, validation?: Feed): Promise<History> {
    if (this.#isTraining) throw new Error("the model is training already");
    this.#isTraining = true;
    try {
      return await new Training(this, this.#engine, args).run(feed, validation);
    } finally {
      this.#isTraining = false;
    }
  }
}
