// Where a page is not cross-origin isolated, it can share no memory with a worker. So there are two
// engines. The worker's has the model, and does all that is asynchronous. The page's own serves the
// synchronous calls, from a copy of the model's files that it loads when the first one comes.

import type { CompileRequest, LoadRequest } from "../calls.js";
import { mapLeaves } from "../leaves.js";
import type { Answer, CallName, Handle, Request, Result } from "../platform.js";
import { isRefusal } from "../platform.js";
import type { Runtime } from "../wasm/runtime.js";
import { type AnyFolders, type Bytes, Folders } from "./folders.js";
import type { Remote } from "./remote.js";
import type { Server } from "./worker.js";

// Synchronous calls that change the model, which the worker's copy must hear too.
const CHANGES: CallName[] = ["compile", "reset_states", "dispose"];

interface Source {
  folder: string;
  files: [path: string, contents: Bytes][];
}

// Sending a view would copy the whole of its buffer.
function trimmed(leaf: unknown): unknown {
  const isPart = ArrayBuffer.isView(leaf) && leaf.byteLength < leaf.buffer.byteLength;
  return isPart ? (leaf as Uint8Array).slice() : leaf;
}

function requireAccepted(answer: unknown): void {
  if (!isRefusal(answer)) return;
  throw new Error(`the model cannot leave its worker: ${answer.refusal.text}`);
}

export class Mirror {
  readonly folders: AnyFolders;
  readonly #collector: FinalizationRegistry<number>;
  #lastId = 0;

  constructor(
    readonly here: Runtime,
    readonly there: Remote<Server>,
  ) {
    this.#collector = new FinalizationRegistry((id) => void there.close(id));
    const get = (_: object, method: keyof Folders) => there.onFolders.bind(null, method);
    this.folders = new Proxy({}, { get }) as AnyFolders;
  }

  createHandle(original?: Handle): Handle {
    const handle = new MirroredHandle(this, ++this.#lastId, original as MirroredHandle | undefined);
    this.#collector.register(handle, this.#lastId);
    return handle;
  }
}

class MirroredHandle implements Handle {
  readonly #own: Handle;
  // What the page's engine has yet to load.
  #source: Source | undefined;
  #loading: LoadRequest;
  #objective: CompileRequest | undefined;
  #isBehind = false;

  constructor(
    private readonly mirror: Mirror,
    private readonly id: number,
    original?: MirroredHandle,
  ) {
    this.#own = mirror.here.createHandle(original && original.#own);
    this.#source = original && original.#source;
    this.#loading = original ? original.#loading : { path: "" };
    this.#objective = original && original.#objective;
    void mirror.there.open(id, original?.id);
  }

  call<Name extends CallName>(name: Name, request: Request<Name>): Answer<Name> {
    if (name === "dispose") this.#source = undefined;
    this.#loadSource();
    const answer = this.#own.call(name, request);
    if (!CHANGES.includes(name) || isRefusal(answer)) return answer;
    void this.#callThere(name, request);
    // A new last layer is in the files from now on.
    if (name === "compile") {
      this.#objective = { ...structuredClone(request as Request<"compile">), classes: null };
    }
    return answer;
  }

  async callAsync<Name extends CallName>(
    name: Name,
    request: Request<Name>,
  ): Promise<Answer<Name>> {
    const answer = await this.#callThere(name, request);
    if (name === "step" || name === "advance") this.#isBehind = true;
    if (name === "load" && !isRefusal(answer)) {
      this.#loading = structuredClone(request as Request<"load">);
      await this.#fetch(this.#loading.path.split("/", 2).join("/"));
    }
    if (name === "fix" && !isRefusal(answer)) {
      const { signature, tags } = answer as Result<"fix">;
      this.#loading = { ...this.#loading, shapes: [], signature, tags };
      this.#objective = undefined;
      this.#isBehind = true;
    }
    return answer;
  }

  async catchUp(): Promise<void> {
    if (!this.#isBehind) return;
    this.#isBehind = false;
    const { folders } = this.mirror;
    const folder = `/mirror${this.id}`;
    const path = `${folder}/model`;
    await folders.create(folder);
    try {
      requireAccepted(await this.#callThere("save", { path }));
      await this.#fetch(folder);
      this.#loading = { ...this.#loading, path };
    } finally {
      await folders.remove(folder);
    }
  }

  #callThere<Name extends CallName>(name: Name, request: Request<Name>): Promise<Answer<Name>> {
    const answer = this.mirror.there.call(this.id, name, mapLeaves(request, trimmed));
    return answer as Promise<Answer<Name>>;
  }

  async #fetch(folder: string): Promise<void> {
    this.#source = { folder, files: await this.mirror.there.contentsOf(folder) };
  }

  #loadSource(): void {
    if (!this.#source) return;
    const folders = new Folders(this.mirror.here.module.FS);
    for (const [path, contents] of this.#source.files) folders.write(path, contents);
    const answer = this.#own.call("load", this.#loading);
    folders.remove(this.#source.folder);
    requireAccepted(answer);
    this.#source = undefined;
    if (this.#objective) this.#own.call("compile", this.#objective);
  }
}
