// Handles on the WebAssembly engine. js/wasm/exports.cpp is the other half.

import type { DataType, Handle, RawAnswer, RawTensor, Values } from "../platform.js";
import { Turns } from "../turns.js";
import { type EngineModule, endOfThread, withStrings } from "./emscripten.js";

type Piece = [address: number, length: number];
type Layout = [dtype: DataType, shape: number[], pieces: Piece[]];

function piecesOf(values: Values): Uint8Array[] {
  if (Array.isArray(values)) return values;
  return [new Uint8Array(values.buffer, values.byteOffset, values.byteLength)];
}

function valuesFrom(dtype: DataType, pieces: Uint8Array[]): Values {
  if (dtype === "string") return pieces;
  if (dtype === "bool") return pieces[0];
  return new (dtype === "int32" ? Int32Array : Float32Array)(pieces[0].buffer as ArrayBuffer);
}

/** One question to the engine, with its tensors copied in. */
class Call {
  readonly pointer: number;

  constructor(
    private readonly module: EngineModule,
    handle: number,
    verb: string,
    json: string,
    tensors: RawTensor[],
  ) {
    const wanted = tensors.map(({ dtype, shape, values }) => {
      return [dtype, shape, Array.isArray(values) ? values.map(({ length }) => length) : []];
    });
    this.pointer = withStrings(module, [verb, json, JSON.stringify(wanted)], (...texts) =>
      module._create_call(handle, texts[0], texts[1], texts[2]),
    );
    try {
      for (const [i, [, , pieces]] of this.#layouts().entries()) {
        const given = piecesOf(tensors[i].values);
        if (given.length !== pieces.length || given.some((one, k) => one.length !== pieces[k][1])) {
          throw new RangeError("a tensor's values do not fill its shape");
        }
        for (const [k, piece] of pieces.entries()) this.#view(piece).set(given[k]);
      }
    } catch (error) {
      module._destroy_call(this.pointer);
      throw error;
    }
  }

  /** Once it has run. That is the end of it. */
  takeAnswer(): RawAnswer {
    try {
      const tensors = this.#layouts().flatMap(([dtype, shape, pieces]) => {
        const copies = pieces.map((piece) => this.#view(piece).slice());
        return [dtype, shape, valuesFrom(dtype, copies)];
      });
      return [this.#text(this.module._json_of_call(this.pointer)), ...tensors];
    } finally {
      this.module._destroy_call(this.pointer);
    }
  }

  #layouts(): Layout[] {
    const text = this.#text(this.module._layouts_of_call(this.pointer));
    const layouts = JSON.parse(text) as Layout[] | string;
    if (typeof layouts === "string") throw new RangeError(layouts);
    return layouts;
  }

  #text(pointer: number): string {
    return this.module.UTF8ToString(pointer >>> 0);
  }

  // The memory may have grown since the last view was made.
  #view([address, length]: Piece): Uint8Array {
    return new Uint8Array(this.module.wasmMemory.buffer, address, length);
  }
}

/** One instance of the engine. */
export class Runtime {
  readonly #pointers = new WeakMap<Handle, number>();
  readonly #collector: FinalizationRegistry<number>;
  // Each call uses all the cores, and would need a worker of its own.
  readonly #turns = new Turns();
  #hasTrapped = false;

  constructor(readonly module: EngineModule) {
    this.#collector = new FinalizationRegistry((pointer) => {
      module._destroy_handle(pointer);
    });
  }

  /** Its `callAsync` needs threads. */
  createHandle(original?: Handle): Handle {
    const { module } = this;
    const pointer = module._create_handle((original && this.#pointers.get(original)) ?? 0);
    const handle: Handle = {
      call: (...question) => {
        this.#requireWhole();
        const call = new Call(module, pointer, ...question);
        this.#hasTrapped = true; // unless it returns
        module._run_call(call.pointer);
        this.#hasTrapped = false;
        return call.takeAnswer();
      },
      callAsync: async (...question) => {
        const call = new Call(module, pointer, ...question);
        await this.#turns.take(() => this.#runOnThread(call));
        return call.takeAnswer();
      },
    };
    this.#pointers.set(handle, pointer);
    this.#collector.register(handle, pointer);
    return handle;
  }

  async #runOnThread(call: Call): Promise<void> {
    this.#requireWhole();
    const status = await endOfThread(this.module, () => {
      this.module._start_call(call.pointer);
    });
    this.#hasTrapped ||= status !== 0;
    this.#requireWhole();
  }

  // A trap runs no destructors, so the next call might wait for ever for a lock.
  #requireWhole(): void {
    if (!this.#hasTrapped) return;
    throw new Error("Trueshape has a bug: its WebAssembly engine has trapped, and cannot go on");
  }
}
