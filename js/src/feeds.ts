// Where a training or an evaluation gets its batches.

import { type Named, type Tensors, isFromTfjs, listOf, named } from "./interop.js";
import type { RawTensor } from "./platform.js";
import { sizeOf } from "./tensor.js";

export interface Samples {
  inputs: Named;
  labels: Named;
  weights: Named;
}

export interface Batch {
  xs: Tensors;
  ys: Tensors;
}

interface AnyIterator {
  next(): IteratorResult<unknown> | Promise<IteratorResult<unknown>>;
}

/** A `tf.data.Dataset`, or anything else that gives batches, or a function that returns one. */
export type Dataset =
  | { iterator(): Promise<AnyIterator> }
  | Iterable<Batch>
  | AsyncIterable<Batch>
  | (() => Iterable<Batch> | AsyncIterable<Batch>);

export interface Feed {
  /** All the samples, if they are known beforehand. */
  readonly whole?: Samples;
  readonly batchSize?: number;
  readonly steps?: number;
  epoch(): Iterable<Samples> | AsyncIterable<Samples>;
  /** Has the next epoch start from the first batch. */
  rewind?(): void;
}

export function samplesOf(x: Tensors, y?: Tensors, weights?: Tensors): Samples {
  return { inputs: named(x), labels: named(y), weights: named(weights) };
}

export function countOf({ inputs, labels }: Samples): number {
  const found = [...inputs, ...labels].find(([, { shape }]) => shape.length > 0);
  if (!found) throw new RangeError("the data has no axis of samples");
  return found[1].shape[0];
}

export function requireCount(what: string, count: number): void {
  if (!Number.isInteger(count) || count < 1) {
    throw new RangeError(`${what} is a whole number from 1 up, not ${count}`);
  }
}

function gather(tensor: RawTensor, rows: Uint32Array): RawTensor {
  const { dtype, shape, values } = tensor;
  if (shape.length === 0) return tensor;
  const width = sizeOf(shape.slice(1));
  const part = { dtype, shape: [rows.length, ...shape.slice(1)] };
  if (Array.isArray(values)) {
    return { ...part, values: [...rows].flatMap((r) => values.slice(r * width, (r + 1) * width)) };
  }
  const gathered = new (values.constructor as Float32ArrayConstructor)(rows.length * width);
  for (const [i, row] of rows.entries()) {
    gathered.set(values.subarray(row * width, (row + 1) * width), i * width);
  }
  return { ...part, values: gathered };
}

/** Rows `first` to `end` of samples in memory. With `random`, each epoch has another order. */
export class ArrayFeed implements Feed {
  readonly steps: number;

  constructor(
    readonly whole: Samples,
    readonly batchSize: number,
    private readonly random?: () => number,
    private readonly first = 0,
    private readonly end = countOf(whole),
  ) {
    requireCount("batchSize", batchSize);
    this.steps = Math.ceil((end - first) / batchSize);
  }

  /** The last samples are for validation. */
  holdBack(share: number): [training: ArrayFeed, validation: ArrayFeed] {
    const kept = Math.floor(this.end * (1 - share));
    if (!(kept > 0 && kept < this.end)) {
      throw new RangeError(`a validationSplit of ${share} does not part ${this.end} samples`);
    }
    return [
      new ArrayFeed(this.whole, this.batchSize, this.random, 0, kept),
      new ArrayFeed(this.whole, this.batchSize, undefined, kept, this.end),
    ];
  }

  *epoch(): Generator<Samples> {
    const order = new Uint32Array(this.end - this.first).map((_, i) => this.first + i);
    for (let left = order.length; this.random && left > 1; --left) {
      const chosen = Math.floor(this.random() * left);
      [order[left - 1], order[chosen]] = [order[chosen], order[left - 1]];
    }
    for (let start = 0; start < order.length; start += this.batchSize) {
      const rows = order.subarray(start, start + this.batchSize);
      const part = (some: Named): Named => some.map(([name, one]) => [name, gather(one, rows)]);
      const { inputs, labels, weights } = this.whole;
      yield { inputs: part(inputs), labels: part(labels), weights: part(weights) };
    }
  }
}

/** Batches as they come. Given a number of steps, each epoch goes on where the last one ended. */
export class StreamFeed implements Feed {
  /** Whether the batches have been TensorFlow.js's. */
  isFromTfjs = false;
  #rest: AnyIterator | undefined;

  constructor(
    private readonly dataset: Dataset,
    readonly steps?: number,
  ) {
    if (steps !== undefined) requireCount("the number of batches", steps);
  }

  async #open(): Promise<AnyIterator> {
    const source = typeof this.dataset === "function" ? this.dataset() : this.dataset;
    if ("iterator" in source) return source.iterator();
    if (Symbol.asyncIterator in source) return source[Symbol.asyncIterator]();
    if (Symbol.iterator in source) return source[Symbol.iterator]();
    throw new TypeError("a dataset has to be a tf.data.Dataset or an iterable of {xs, ys}");
  }

  rewind(): void {
    this.#rest = undefined;
  }

  async *epoch(): AsyncGenerator<Samples> {
    for (let step = 0; step !== this.steps; ++step) {
      let next = await this.#rest?.next();
      if (step === 0 && (!next || next.done)) next = await (this.#rest = await this.#open()).next();
      if (!next || next.done) return;
      const { xs, ys } = (next.value ?? {}) as Partial<Batch>;
      if (!xs || !ys) throw new TypeError("each batch has to be an object {xs, ys}");
      this.isFromTfjs = isFromTfjs(xs);
      try {
        yield samplesOf(xs, ys);
      } finally {
        // A tf.data.Dataset hands its tensors over.
        if ("iterator" in this.dataset) for (const one of [xs, ys].flatMap(listOf)) one.dispose();
      }
    }
  }
}
