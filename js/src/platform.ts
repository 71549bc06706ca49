// All that the package needs of where it runs. An entry point supplies it with `usePlatform`.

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

/** One model in the engine, as src/bridge/handle.h describes it. */
export interface Handle {
  call(verb: string, json: string, tensors: RawTensor[]): RawAnswer;
  callAsync(verb: string, json: string, tensors: RawTensor[]): Promise<RawAnswer>;
}

/** A temporary folder that the engine can read and write. Names are relative to it. */
export interface Scratch {
  readonly path: string;
  write(name: string, parts: Uint8Array[]): Promise<void>;
  read(name: string): Promise<Uint8Array>;
}

export interface Platform {
  /** Empty, or with the model that `original` has now. */
  createHandle(original?: Handle): Handle;
  /** The path that a location which is not on the web stands for. */
  pathOf(location: string): string;
  /** A model that was loaded from the folder outlives it. */
  withScratch<T>(use: (scratch: Scratch) => Promise<T>): Promise<T>;
  warn(message: string): void;
}

export let platform: Platform;

export function usePlatform(chosen: Platform): void {
  platform = chosen;
}
