// All that the package needs of where it runs. An entry point supplies it with `usePlatform`.

import type { IOHandler } from "./artifacts.js";

export type DataType = "float32" | "int32" | "bool" | "string";
/** Strings are bytes. */
export type Values = Float32Array | Int32Array | Uint8Array | Uint8Array[];

export interface RawTensor {
  readonly dtype: DataType;
  readonly shape: readonly number[];
  readonly values: Values;
}

/** JSON, which may be empty, and then the dtype, the shape and the values of each tensor. */
export type RawAnswer = [json: string, ...tensors: unknown[]];

/** One model in the engine, as src/bindings/handle.h describes it. */
export interface Handle {
  call(verb: string, json: string, tensors: RawTensor[]): RawAnswer;
  callAsync(verb: string, json: string, tensors: RawTensor[]): Promise<RawAnswer>;
  /** If `call` works on a copy of the model, gives that what `callAsync` has changed. */
  catchUp?(): Promise<void>;
}

/** A temporary folder that the engine can read and write. Names are relative to it. */
export interface Scratch {
  readonly path: string;
  write(name: string, parts: Uint8Array[]): Promise<void>;
  read(name: string): Promise<Uint8Array<ArrayBuffer>>;
  /** Its files, at any depth. */
  list(): Promise<string[]>;
}

export interface Platform {
  /** What the engine is called where it has no GPU. */
  readonly backend: "cpu" | "wasm";
  /** No handle may be made before it has resolved. */
  ready(): Promise<void>;
  /** Empty, or with the model that `original` has now. */
  createHandle(original?: Handle): Handle;
  /** What a location stands for: a path, an address on the web, or a store. */
  locate(location: string): string | URL | IOHandler;
  /** A model that was loaded from the folder outlives it. */
  withScratch<T>(use: (scratch: Scratch) => Promise<T>): Promise<T>;
  readonly download?: (file: File) => void;
  warn(message: string): void;
}

export let platform: Platform;

export function usePlatform(chosen: Platform): void {
  platform = chosen;
}
