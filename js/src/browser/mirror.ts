// Where a page is not cross-origin isolated, it can share no memory with a worker. So there are two
// engines. The worker's has the model, and does all that is asynchronous. The page's own serves the
// synchronous calls, from a copy of the model's files that it loads when the first one comes.

import type { Handle, RawAnswer, RawTensor } from "../platform.js";
import type { Runtime } from "../wasm/runtime.js";
import { type AnyFolders, type Bytes, Folders } from "./folders.js";
import type { Remote } from "./remote.js";
import type { Server } from "./worker.js";

// Synchronous verbs that change the model, which the worker's copy must hear too.
const CHANGES = ["compile", "reset_states", "dispose"];

interface Source {
  folder: string;
  files: [path: string, contents: Bytes][];
}

type Settings = Record<string, unknown>;

function isRefusal([json]: RawAnswer): boolean {
  return json !== "" && "refused" in (JSON.parse(json) as Settings);
}

// Sending a view would copy the whole of its buffer.
function trimmed({ dtype, shape, values }: RawTensor): RawTensor {
  const isPart = !Array.isArray(values) && values.byteLength < values.buffer.byteLength;
  return { dtype, shape, values: isPart ? values.slice() : values };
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
  #loading: Settings;
  #objective: Settings | undefined;
  #isBehind = false;

  constructor(
    private readonly mirror: Mirror,
    private readonly id: number,
    original?: MirroredHandle,
  ) {
    this.#own = mirror.here.createHandle(original && original.#own);
    this.#source = original && original.#source;
    this.#loading = original ? original.#loading : {};
    this.#objective = original && original.#objective;
    void mirror.there.open(id, original?.id);
  }

  call(verb: string, json: string, tensors: RawTensor[]): RawAnswer {
    if (verb === "dispose") this.#source = undefined;
    this.#loadSource();
    const answer = this.#own.call(verb, json, tensors);
    if (!CHANGES.includes(verb) || isRefusal(answer)) return answer;
    void this.mirror.there.call(this.id, verb, json, []);
    // A new last layer is in the files from now on.
    if (verb === "compile") this.#objective = { ...(JSON.parse(json) as Settings), classes: null };
    return answer;
  }

  async callAsync(verb: string, json: string, tensors: RawTensor[]): Promise<RawAnswer> {
    const answer = await this.mirror.there.call(this.id, verb, json, tensors.map(trimmed));
    if (verb === "step" || verb === "finish") this.#isBehind = true;
    if (verb === "load" && !isRefusal(answer)) {
      this.#loading = JSON.parse(json) as Settings;
      await this.#fetch((this.#loading.path as string).split("/", 2).join("/"));
    }
    if (verb === "fix" && !isRefusal(answer)) {
      const { signature, tags } = JSON.parse(answer[0]) as Settings;
      this.#loading = { ...this.#loading, shapes: null, signature, tags };
      this.#objective = undefined;
      this.#isBehind = true;
    }
    return answer;
  }

  async catchUp(): Promise<void> {
    if (!this.#isBehind) return;
    this.#isBehind = false;
    const { folders, there } = this.mirror;
    const folder = `/mirror${this.id}`;
    const path = `${folder}/model`;
    await folders.create(folder);
    try {
      const answer = await there.call(this.id, "save", JSON.stringify({ path }), []);
      if (isRefusal(answer)) throw new Error(`the model cannot leave its worker: ${answer[0]}`);
      await this.#fetch(folder);
      this.#loading = { ...this.#loading, path };
    } finally {
      await folders.remove(folder);
    }
  }

  async #fetch(folder: string): Promise<void> {
    this.#source = { folder, files: await this.mirror.there.contentsOf(folder) };
  }

  #loadSource(): void {
    if (!this.#source) return;
    const folders = new Folders(this.mirror.here.module.FS);
    for (const [path, contents] of this.#source.files) folders.write(path, contents);
    const answer = this.#own.call("load", JSON.stringify(this.#loading), []);
    folders.remove(this.#source.folder);
    if (isRefusal(answer)) throw new Error(`the model cannot leave its worker: ${answer[0]}`);
    this.#source = undefined;
    if (this.#objective) this.#own.call("compile", JSON.stringify(this.#objective), []);
  }
}
