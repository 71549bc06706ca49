// Handles on the WebAssembly engine. js/wasm/exports.cpp is the other half.

import type { Answer, CallName, Handle, Request } from "../platform.js";
import { TaskQueue } from "../task_queue.js";
import { type EngineModule, endOfThread } from "./emscripten.js";
import { Values } from "./values.js";

/** One instance of the engine. */
export class Runtime {
  readonly #pointers = new WeakMap<Handle, number>();
  readonly #collector: FinalizationRegistry<number>;
  // Each call uses all the cores, and would need a worker of its own.
  readonly #queue = new TaskQueue();
  #hasTrapped = false;

  /** With `isForPage`, advice names the controls of Trueshape's own page. */
  constructor(
    readonly module: EngineModule,
    private readonly isForPage = false,
  ) {
    module.values = new Values(module);
    this.#collector = new FinalizationRegistry((pointer) => {
      module._destroy_handle(pointer);
    });
  }

  /** Its `callAsync` needs threads. */
  createHandle(original?: Handle): Handle {
    const { module } = this;
    const pointer = module._create_handle((original && this.#pointers.get(original)) ?? 0);
    const handle: Handle = {
      call: <Name extends CallName>(name: Name, request: Request<Name>) => {
        const call = this.#createCall(pointer, name, request);
        this.#hasTrapped = true; // unless it returns
        module._run_call(call);
        this.#hasTrapped = false;
        return this.#takeAnswer(call) as Answer<Name>;
      },
      callAsync: async <Name extends CallName>(name: Name, request: Request<Name>) => {
        const call = this.#createCall(pointer, name, request);
        await this.#queue.take(() => this.#runOnThread(call));
        return this.#takeAnswer(call) as Answer<Name>;
      },
    };
    this.#pointers.set(handle, pointer);
    this.#collector.register(handle, pointer);
    return handle;
  }

  #createCall(handle: number, name: CallName, request: unknown): number {
    this.#requireWhole();
    const { module } = this;
    const { values } = module;
    return values.during(() =>
      module._create_call(handle, values.add(name), values.add(request), this.isForPage),
    );
  }

  #takeAnswer(call: number): unknown {
    const { module } = this;
    try {
      return module.values.during(() => module.values.at(module._answer_call(call)));
    } finally {
      module._destroy_call(call);
    }
  }

  async #runOnThread(call: number): Promise<void> {
    this.#requireWhole();
    const status = await endOfThread(this.module, () => {
      this.module._start_call(call);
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
