// The little of TensorFlow.js's Tensor that it takes to feed a model and read its results.

import type { DataType, RawTensor, Values } from "./platform.js";

export type Element = number | string;
export type Nested = Element | Nested[];
export type Data = Float32Array | Int32Array | Uint8Array | string[];

/** Values that a GPU is still at work on. */
export interface Pending {
  readonly later: Promise<Values>;
  /** Computes them another way. */
  now(): Values;
}

const TYPED_ARRAYS = { float32: Float32Array, int32: Int32Array, bool: Uint8Array };
// `print` shows this many at each end of an axis that has more than MOST_SHOWN.
const SHOWN_AT_ENDS = 3;
const MOST_SHOWN = 20;

const encoder = new TextEncoder();
const decoder = new TextDecoder();
// For each `tidy` that is under way, the tensors made within it.
const scopes: Set<Tensor>[] = [];

export function sizeOf(shape: readonly number[]): number {
  let size = 1;
  for (const extent of shape) {
    if (!Number.isInteger(extent) || extent < 0) {
      throw new RangeError(`a shape has whole numbers from 0 up, not [${shape.join(", ")}]`);
    }
    size *= extent;
  }
  return size;
}

/** Converts as `tf.cast` does, and shares what has the right type already. */
export function valuesOf(dtype: DataType, items: ArrayLike<unknown>): Values {
  if (dtype === "string") {
    return Array.from(items, (item) => {
      if (item instanceof Uint8Array) return item;
      if (typeof item === "string") return encoder.encode(item);
      throw new TypeError(`a tensor of strings cannot hold a ${typeof item}`);
    });
  }
  if (!Object.hasOwn(TYPED_ARRAYS, dtype)) throw new TypeError(`there is no dtype ${dtype}`);
  if (Array.isArray(items) && items.some((item) => !/number|boolean/.test(typeof item))) {
    throw new TypeError(`a tensor of ${dtype} can hold only numbers`);
  }
  if (dtype === "bool") return Uint8Array.from(items, (item) => (item === 0 ? 0 : Number(!!item)));
  const Typed = TYPED_ARRAYS[dtype];
  return items instanceof Typed ? items : new Typed(items as ArrayLike<number>);
}

function decoded(values: Values): Data {
  return Array.isArray(values) ? values.map((bytes) => decoder.decode(bytes)) : values;
}

function nest(flat: ArrayLike<Element>, shape: readonly number[], start = 0): Nested {
  if (shape.length === 0) return flat[start];
  const rest = shape.slice(1);
  const stride = sizeOf(rest);
  return Array.from({ length: shape[0] }, (_, i) => nest(flat, rest, start + i * stride));
}

function layOut(nested: Nested, indent: string, spell: (item: Element) => string): string {
  if (!Array.isArray(nested)) return spell(nested);
  const part = (items: Nested[]) => items.map((item) => layOut(item, `${indent} `, spell));
  const parts =
    nested.length > MOST_SHOWN
      ? [...part(nested.slice(0, SHOWN_AT_ENDS)), "...", ...part(nested.slice(-SHOWN_AT_ENDS))]
      : part(nested);
  return `[${parts.join(Array.isArray(nested[0]) ? `,\n${indent} ` : ", ")}]`;
}

export class Tensor implements RawTensor {
  readonly size: number;
  #values: Values | Pending | undefined;

  /** Use `tensor` instead. */
  constructor(
    readonly dtype: DataType,
    readonly shape: number[],
    values: Values | Pending,
  ) {
    this.size = sizeOf(shape);
    if ("later" in values) {
      // A failure is for whoever asks for the values.
      values.later.then(
        (arrived) => (this.#values = this.pending ? arrived : this.#values),
        () => undefined,
      );
    } else if (values.length !== this.size) {
      throw new RangeError(
        `a tensor of shape [${shape.join(", ")}] has ${this.size} values, not ${values.length}`,
      );
    }
    this.#values = values;
    scopes.at(-1)?.add(this);
  }

  get rank(): number {
    return this.shape.length;
  }

  get isDisposed(): boolean {
    return this.#values === undefined;
  }

  /** @internal */
  get pending(): Pending | undefined {
    return this.#values && "later" in this.#values ? this.#values : undefined;
  }

  /** As `dataSync`, but strings stay bytes. */
  get values(): Values {
    if (!this.#values) throw new Error("the tensor has been disposed of");
    return "later" in this.#values ? (this.#values = this.#values.now()) : this.#values;
  }

  dataSync(): Data {
    return decoded(this.values);
  }

  async data(): Promise<Data> {
    return decoded(this.pending ? await this.pending.later : this.values);
  }

  arraySync(): Nested {
    return nest(this.dataSync(), this.shape);
  }

  async array(): Promise<Nested> {
    return nest(await this.data(), this.shape);
  }

  /** One size may be -1. */
  reshape(shape: readonly number[]): Tensor {
    const free = shape.indexOf(-1);
    const sizes = [...shape];
    if (free >= 0) sizes[free] = Math.floor(this.size / sizeOf(shape.filter((_, i) => i !== free)));
    const pending = sizeOf(sizes) === this.size ? this.pending : undefined;
    return new Tensor(this.dtype, sizes, pending ?? this.values);
  }

  expandDims(axis = 0): Tensor {
    const at = axis < 0 ? this.rank + 1 + axis : axis;
    if (!Number.isInteger(at) || at < 0 || at > this.rank) {
      throw new RangeError(`a tensor of rank ${this.rank} has no place for an axis ${axis}`);
    }
    return this.reshape([...this.shape.slice(0, at), 1, ...this.shape.slice(at)]);
  }

  cast(dtype: DataType): Tensor {
    return new Tensor(dtype, [...this.shape], valuesOf(dtype, this.values));
  }

  /** Lets go of the values. The garbage collector would also do so in time. */
  dispose(): void {
    this.#values = undefined;
  }

  toString(verbose = false): string {
    const spell = (item: Element) => {
      if (typeof item === "string") return `'${item}'`;
      return this.dtype === "bool" ? String(item !== 0) : String(Number(item.toFixed(7)));
    };
    const facts = `  dtype: ${this.dtype}\n  rank: ${this.rank}\n  shape: [${this.shape.join()}]\n`;
    const indent = "    ";
    const body = layOut(this.arraySync(), indent, spell);
    return `Tensor\n${verbose ? `${facts}  values:\n` : ""}${indent}${body}`;
  }

  print(verbose = false): void {
    console.log(this.toString(verbose));
  }
}

function* tensorsIn(container: unknown, seen = new Set<unknown>()): Generator<Tensor> {
  if (container instanceof Tensor) {
    yield container;
  } else if (container instanceof Object && !ArrayBuffer.isView(container)) {
    if (seen.has(container)) return;
    seen.add(container);
    for (const item of Object.values(container)) yield* tensorsIn(item, seen);
  }
}

/** Disposes of every tensor in an array or an object. */
export function dispose(container: unknown): void {
  for (const tensor of tensorsIn(container)) tensor.dispose();
}

/** Saves a tensor from `tidy`. */
export function keep(tensor: Tensor): Tensor {
  for (const scope of scopes) scope.delete(tensor);
  return tensor;
}

/** Runs a function, and disposes of the tensors that it makes and does not return. */
export function tidy<T>(work: () => T): T;
export function tidy<T>(name: string, work: () => T): T;
export function tidy<T>(...given: [() => T] | [string, () => T]): T {
  const made = new Set<Tensor>();
  scopes.push(made);
  try {
    const result = (given.length === 1 ? given[0] : given[1])();
    for (const tensor of tensorsIn(result)) {
      if (made.delete(tensor)) scopes.at(-2)?.add(tensor);
    }
    return result;
  } finally {
    scopes.pop();
    for (const tensor of made) tensor.dispose();
  }
}
