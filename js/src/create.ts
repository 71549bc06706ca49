// Making tensors, under TensorFlow.js's names.

import type { DataType } from "./platform.js";
import { Tensor, sizeOf, valuesOf } from "./tensor.js";

type Flat = ArrayLike<number> & ArrayBufferView;
export type TensorLike = number | boolean | string | Flat | readonly TensorLike[];

function isList(values: unknown, dtype?: DataType): values is ArrayLike<TensorLike> {
  const isString = dtype === "string" && values instanceof Uint8Array;
  return Array.isArray(values) || (ArrayBuffer.isView(values) && !isString);
}

function shapeOf(values: TensorLike, dtype?: DataType): number[] {
  if (!isList(values, dtype)) return [];
  return values.length === 0 ? [0] : [values.length, ...shapeOf(values[0], dtype)];
}

function flatten(values: TensorLike, shape: number[], dtype?: DataType): unknown[] {
  const flat: unknown[] = [];
  const visit = (item: TensorLike, axis: number) => {
    if ((isList(item, dtype) ? item.length : undefined) !== shape.at(axis)) {
      throw new RangeError(`the nested arrays do not all have the shape [${shape.join(", ")}]`);
    }
    if (axis === shape.length) flat.push(item);
    else for (const part of Array.from(item as ArrayLike<TensorLike>)) visit(part, axis + 1);
  };
  visit(values, 0);
  return flat;
}

function dtypeOf(values: unknown): DataType {
  if (Array.isArray(values)) return dtypeOf(values[0]);
  if (typeof values === "string") return "string";
  if (typeof values === "boolean") return "bool";
  const integers = [Int32Array, Uint8Array, Uint8ClampedArray];
  return integers.some((Typed) => values instanceof Typed) ? "int32" : "float32";
}

/** From a number, a string, nested arrays or a typed array, which is not copied if it fits. */
export function tensor(values: TensorLike, shape?: readonly number[], dtype?: DataType): Tensor {
  const type = dtype ?? dtypeOf(values);
  const own = shapeOf(values, type);
  const isFlat = ArrayBuffer.isView(values) && type !== "string";
  const items = isFlat ? values : flatten(values, own, type);
  return new Tensor(type, [...(shape ?? own)], valuesOf(type, items));
}

function ofRank(rank: number) {
  return (values: TensorLike, shape?: readonly number[], dtype?: DataType): Tensor => {
    const made = tensor(values, shape, dtype);
    if (made.rank === rank) return made;
    throw new RangeError(`the rank is to be ${rank}, but the shape is [${made.shape.join(", ")}]`);
  };
}

export function scalar(value: number | boolean | string | Uint8Array, dtype?: DataType): Tensor {
  return ofRank(0)(value, undefined, dtype);
}

export function tensor1d(values: TensorLike, dtype?: DataType): Tensor {
  return ofRank(1)(values, undefined, dtype);
}

export const tensor2d = ofRank(2);
export const tensor3d = ofRank(3);
export const tensor4d = ofRank(4);

export function zeros(shape: readonly number[], dtype: DataType = "float32"): Tensor {
  const size = sizeOf(shape);
  return tensor(
    dtype === "string" ? Array<string>(size).fill("") : new Uint8Array(size),
    shape,
    dtype,
  );
}

export function ones(shape: readonly number[], dtype: DataType = "float32"): Tensor {
  return tensor(new Uint8Array(sizeOf(shape)).fill(1), shape, dtype);
}

/** Numbers in [0, 1) that depend only on the seed: a counter, hashed. */
export function seededRandom(seed: number): () => number {
  let counter = Math.imul(seed, 0x2c1b3c6d) ^ ((seed % 1) * 2 ** 32);
  return () => {
    let bits = (counter = (counter + 0x9e3779b9) | 0);
    bits = Math.imul(bits ^ (bits >>> 16), 0x85ebca6b);
    bits = Math.imul(bits ^ (bits >>> 13), 0xc2b2ae35);
    return ((bits ^ (bits >>> 16)) >>> 0) / 2 ** 32;
  };
}

/** A seed makes it repeat, though not with TensorFlow.js's numbers. */
export function randomNormal(
  shape: readonly number[],
  mean = 0,
  stdDev = 1,
  dtype: "float32" | "int32" = "float32",
  seed?: number,
): Tensor {
  const random = seed === undefined ? Math.random : seededRandom(seed);
  const values = new Float32Array(sizeOf(shape));
  for (let i = 0; i < values.length; ++i) {
    const radius = Math.sqrt(-2 * Math.log(1 - random()));
    values[i] = mean + stdDev * radius * Math.cos(2 * Math.PI * random());
  }
  return tensor(dtype === "int32" ? values.map(Math.round) : values, shape, dtype);
}
