// One model's predictions on a GPU. The engine runs the plan, and stops wherever the GPU is to work.

import type { GpuPlan, PendingGpuStage, PredictResult } from "../calls.js";
import type { Engine } from "../engine.js";
import type { Named } from "../interop.js";
import { platform } from "../platform.js";
import type { Settings } from "../predictions.js";
import { TrueshapeError } from "../report.js";
import { TaskQueue } from "../task_queue.js";
import type { Gpu } from "./gpu.js";
import { LoadedPlan } from "./loaded_plan.js";

// The engine makes one prediction of a model at a time, and so do its buffers.
const queue = new TaskQueue();
// Each holds a copy of the weights.
const PLANS_KEPT = 4;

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
  async predict(settings: Settings, inputs: Named | Promise<Named>): Promise<PredictResult> {
    // It may fail while this waits for its turn.
    Promise.resolve(inputs).catch(() => undefined);
    try {
      return await queue.take(async () => this.#run(settings, await inputs));
    } catch (error) {
      const result = await this.engine.async.predict({ ...settings, inputs: await inputs });
      const isNews = !this.gpu.isLost && this.failure === undefined;
      this.failure = (error instanceof TrueshapeError ? error.findings[0] : (error as Error)).message;
      if (isNews) platform.warn(`this model runs on the CPU rather than the GPU: ${this.failure}`);
      void this.release();
      return result;
    }
  }

  /** Frees its buffers, once the predictions under way have ended. */
  release(): Promise<void> {
    return queue.take(() => {
      this.#keep(0);
      return Promise.resolve();
    });
  }

  async #run(settings: Settings, inputs: Named): Promise<PredictResult> {
    let next = await this.engine.async.begin_on_gpu({
      prediction: { ...settings, inputs },
      limits: this.gpu.limits,
      known_plans: [...this.#plans.keys()],
    });
    while ("stage" in next) {
      const plan = await this.#planFor(next);
      next = await this.engine.async.resume_on_gpu({
        downloads: await plan.run(next.stage, next.uploads),
        known_plans: [...this.#plans.keys()],
      });
    }
    return next;
  }

  async #planFor({ plan: id, new_plan: fresh }: PendingGpuStage): Promise<LoadedPlan> {
    const plan = this.#plans.get(id) ?? new LoadedPlan(this.gpu, (fresh as GpuPlan).stages);
    this.#plans.delete(id);
    this.#plans.set(id, plan);
    this.#keep(PLANS_KEPT);
    if (fresh) await plan.load(fresh);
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
