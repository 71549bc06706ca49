// One model's predictions on a GPU. The engine runs the plan, and stops wherever the GPU is to work.

import type { Answer, Engine } from "../engine.js";
import type { Named } from "../interop.js";
import { platform } from "../platform.js";
import { Turns } from "../turns.js";
import type { Gpu } from "./gpu.js";
import { LoadedPlan, type Timetable } from "./loaded_plan.js";

// The engine makes one prediction of a model at a time, and so do its buffers.
const turns = new Turns();
// Each holds a copy of the weights.
const PLANS_KEPT = 4;

/** As src/bindings/gpu_verbs.cpp writes it. */
interface Turn extends Answer {
  plan: number;
  stage: number;
  timetable?: Timetable;
}

export class GpuRoute {
  /** Why the model has gone back to the CPU, if it has. */
  failure: string | undefined;
  // The last used comes last.
  readonly #plans = new Map<number, LoadedPlan>();

  constructor(
    readonly gpu: Gpu,
    private readonly engine: Engine,
  ) {}

  /** Whatever goes wrong, the CPU has the last word. The inputs must not change meanwhile. */
  async predict(settings: object, inputs: Named | Promise<Named>): Promise<Answer> {
    // It may fail while this waits for its turn.
    Promise.resolve(inputs).catch(() => undefined);
    try {
      return await turns.take(async () => this.#run(settings, await inputs));
    } catch (error) {
      const answer = await this.engine.callAsync("predict", settings, { inputs: await inputs });
      const isNews = !this.gpu.isLost && this.failure === undefined;
      this.failure = (error as Error).message.replace(/^error\[.*?\]: /, "");
      if (isNews) platform.warn(`this model runs on the CPU rather than the GPU: ${this.failure}`);
      void this.release();
      return answer;
    }
  }

  /** Frees its buffers, once the predictions under way have ended. */
  release(): Promise<void> {
    return turns.take(() => {
      this.#keep(0);
      return Promise.resolve();
    });
  }

  async #run(settings: object, inputs: Named): Promise<Answer> {
    for (let verb = "begin_on_gpu"; ; verb = "resume_on_gpu") {
      const all = { ...settings, limits: this.gpu.limits, known: [...this.#plans.keys()] };
      const answer = await this.engine.callAsync(verb, all, { inputs });
      if (!("stage" in answer)) return answer;
      const turn = answer as Turn;
      const downloads = await (await this.#planFor(turn)).run(turn.stage, turn.tensors);
      inputs = downloads.map((tensor) => ["", tensor]);
    }
  }

  async #planFor({ plan: id, stage, timetable, tensors }: Turn): Promise<LoadedPlan> {
    const plan = this.#plans.get(id) ?? new LoadedPlan(this.gpu, timetable as Timetable);
    this.#plans.delete(id);
    this.#plans.set(id, plan);
    this.#keep(PLANS_KEPT);
    if (timetable) await plan.load(tensors.slice(timetable.stages[stage].uploads.length));
    return plan;
  }

  #keep(count: number): void {
    for (const [id, plan] of this.#plans) {
      if (this.#plans.size <= count) break;
      plan.destroy();
      this.#plans.delete(id);
    }
  }
}
