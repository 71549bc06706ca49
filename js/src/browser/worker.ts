// The script of every worker. As one of the engine's threads, it is run by Emscripten's part of it.
// Otherwise it has an engine of its own, for mirror.ts.

import type { CallName, Handle, Request } from "../platform.js";
import type { Runtime } from "../wasm/runtime.js";
import { startEngine } from "./engine.js";
import { type Bytes, Folders } from "./folders.js";
import { serve } from "./remote.js";

export class Server {
  readonly #handles = new Map<number, Handle>();
  #runtime!: Runtime;
  #folders!: Folders;

  async start(compiled: WebAssembly.Module, isForPage: boolean): Promise<void> {
    this.#runtime = await startEngine(compiled, isForPage);
    this.#folders = new Folders(this.#runtime.module.FS);
  }

  open(id: number, original?: number): void {
    this.#handles.set(id, this.#runtime.createHandle(this.#handles.get(original ?? NaN)));
  }

  close(id: number): void {
    this.#handles.delete(id);
  }

  call(id: number, name: CallName, request: Request<CallName>): unknown {
    return (this.#handles.get(id) as Handle).call(name, request);
  }

  onFolders(method: keyof Folders, ...given: [string, Bytes?]): unknown {
    return this.#folders[method](...(given as [string, Bytes]));
  }

  /** Each file of the folder, by its whole path. */
  contentsOf(folder: string): [string, Bytes][] {
    const paths = this.#folders.list(folder).map((name) => `${folder}/${name}`);
    return paths.map((path) => [path, this.#folders.read(path)]);
  }
}

if (self.name !== "em-pthread") serve(new Server());
