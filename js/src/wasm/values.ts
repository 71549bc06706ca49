// JavaScript's values, for the WebAssembly engine to read and make. It knows each by its position
// in a table. js/wasm/imports.h declares these methods for C++.

import type { EngineModule } from "./emscripten.js";

// In the order of `ValueKind`.
const [ABSENT, FLAG, NUMBER, TEXT, LIST, TYPED_ARRAY, OBJECT] = [0, 1, 2, 3, 4, 5, 6];

const decoder = new TextDecoder("utf-8", { ignoreBOM: true });

export class Values {
  #table: unknown[] = [];

  constructor(private readonly module: EngineModule) {}

  /** The values that are added or made during `use` last until it returns. */
  during<T>(use: () => T): T {
    try {
      return use();
    } finally {
      this.#table = [];
    }
  }

  add(value: unknown): number {
    return this.#table.push(value) - 1;
  }

  at(position: number): unknown {
    return this.#table[position];
  }

  kind(position: number): number {
    const value = this.#table[position];
    if (value === undefined || value === null) return ABSENT;
    if (typeof value === "boolean") return FLAG;
    if (typeof value === "number") return NUMBER;
    if (typeof value === "string") return TEXT;
    if (Array.isArray(value)) return LIST;
    return ArrayBuffer.isView(value) ? TYPED_ARRAY : OBJECT;
  }

  number(position: number): number {
    return Number(this.#table[position]);
  }

  /** The length of a list, or how many bytes `copy` will write of a text or a typed array. */
  size(position: number): number {
    const value = this.#table[position] as string | unknown[] | ArrayBufferView;
    if (typeof value === "string") return this.module.lengthBytesUTF8(value);
    return Array.isArray(value) ? value.length : value.byteLength;
  }

  /** A text is followed by a null character. */
  copy(position: number, to: number): void {
    const value = this.#table[position] as string | ArrayBufferView;
    const size = this.size(position);
    if (typeof value === "string") {
      this.module.stringToUTF8(value, to >>> 0, size + 1);
    } else if (size > 0) {
      this.#bytes(to, size).set(new Uint8Array(value.buffer, value.byteOffset, size));
    }
  }

  item(list: number, index: number): number {
    return this.add((this.#table[list] as unknown[])[index]);
  }

  member(object: number, name: number): number {
    const members = this.#table[object] as Record<string, unknown> | null | undefined;
    return this.add(members?.[this.#name(name)]);
  }

  makeScalar(kind: number, number: number): number {
    return this.add(kind === ABSENT ? null : kind === FLAG ? number !== 0 : number);
  }

  makeText(text: number, size: number): number {
    // A decoder refuses shared memory, so it gets a copy.
    return this.add(decoder.decode(this.#bytes(text, size).slice()));
  }

  makeTypedArray(dtype: number, data: number, size: number): number {
    const bytes = this.#bytes(data, size).slice();
    const name = this.#name(dtype);
    if (name === "float32") return this.add(new Float32Array(bytes.buffer));
    return this.add(name === "int32" ? new Int32Array(bytes.buffer) : bytes);
  }

  makeList(items: number, count: number): number {
    const list: unknown[] = [];
    for (const item of this.#words(items, count)) list.push(this.#table[item]);
    return this.add(list);
  }

  /** Each member is the address of its name, followed by its value. */
  makeObject(members: number, count: number): number {
    const words = this.#words(members, 2 * count);
    const object: Record<string, unknown> = {};
    for (let i = 0; i < words.length; i += 2) {
      object[this.#name(words[i])] = this.#table[words[i + 1]];
    }
    return this.add(object);
  }

  #name(address: number): string {
    return this.module.UTF8ToString(address >>> 0);
  }

  // The memory may have grown since the last view was made.
  #bytes(address: number, size: number): Uint8Array {
    return new Uint8Array(this.module.wasmMemory.buffer, address >>> 0, size >>> 0);
  }

  #words(address: number, count: number): Uint32Array {
    return new Uint32Array(this.module.wasmMemory.buffer, address >>> 0, count);
  }
}
