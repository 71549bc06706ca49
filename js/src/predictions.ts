// One model's predictions, on whichever back end has been chosen.

import { currentGpu } from "./backend.js";
import { type Answer, type Engine, warn } from "./engine.js";
import type { AnyTensor, Named, Tensors } from "./interop.js";
import { isFromTfjs, listOf, makeTensor, named } from "./interop.js";
import { type DataType, platform } from "./platform.js";
import type { ReportedTensor } from "./report.js";
import { Tensor } from "./tensor.js";
import { GpuRoute } from "./webgpu/route.js";

export interface Settings {
  batch_size?: number;
  outputs?: string[];
  named?: boolean;
}

export interface Results {
  tensors: AnyTensor[];
  /** If they were asked for, or if there are several tensors. */
  names?: string[];
}

export interface PlannedStep {
  /** Of the layer or node. A step also does the work of those that were fused into it. */
  name: string;
  kernel: string;
  backend: "cpu" | "webgpu";
  /** Why it is not on the GPU, if there is one. */
  reason?: string;
}

function resultsOf(answer: Answer, forTfjs: boolean): Results {
  return { tensors: warn(answer).tensors.map((raw) => makeTensor(raw, forTfjs)), names: answer.names };
}

// The caller may change its arrays while the GPU is busy.
function copyOf(inputs: Named): Named {
  return inputs.map(([name, one]) => [name, { ...one, values: one.values.slice() }]);
}

// What the engine narrows each dtype to.
function narrowed(dtype: string): DataType {
  if (dtype === "bool" || dtype === "string") return dtype;
  return dtype.includes("int") ? "int32" : "float32";
}

export class Predictions {
  #route: GpuRoute | undefined;
  #foreseen: { question: string; outputs?: ReportedTensor[] } | undefined;
  #hasWarnedOfWaiting = false;

  constructor(private readonly engine: Engine) {}

  /** A page cannot wait for a GPU, so on one the tensors get their values later. */
  now(x: Tensors, settings: Settings): Results {
    const inputs = named(x);
    const forTfjs = isFromTfjs(x);
    const route = this.#currentRoute();
    const outputs = route && !forTfjs ? this.#foresee(settings, inputs) : undefined;
    if (route && outputs) return this.#promise(route, settings, copyOf(inputs), outputs);
    if (route) this.#warnOfWaiting("use `predictAsync` or `executeAsync`");
    return resultsOf(this.engine.call("predict", settings, { inputs }), forTfjs);
  }

  async later(x: Tensors, settings: Settings): Promise<Results> {
    for (const one of x instanceof Object ? listOf(x) : []) if (one instanceof Tensor && one.isPending) await one.data();
    const inputs = named(x);
    const answer = await (this.#currentRoute()?.predict(settings, copyOf(inputs)) ??
      this.engine.callAsync("predict", settings, { inputs }));
    return resultsOf(answer, isFromTfjs(x));
  }

  async steps(x: Tensors, settings: Settings): Promise<PlannedStep[]> {
    const limits = this.#currentRoute()?.gpu.limits;
    const answer = await this.engine.callAsync("steps", { ...settings, limits }, { inputs: named(x) });
    const steps = answer.steps as PlannedStep[];
    const reason = currentGpu() && this.#route?.failure;
    return reason ? steps.map((step) => ({ ...step, reason })) : steps;
  }

  /** Call it when the model has changed or is done with. Resolves when the GPU is done with it too. */
  forget(): Promise<void> | undefined {
    const released = this.#route?.release();
    this.#route = this.#foreseen = undefined;
    return released;
  }

  #currentRoute(): GpuRoute | undefined {
    const gpu = currentGpu();
    if (gpu !== this.#route?.gpu) {
      void this.forget();
      this.#route = gpu && new GpuRoute(gpu, this.engine);
    }
    return this.#route?.failure === undefined ? this.#route : undefined;
  }

  #foresee(settings: Settings, inputs: Named): ReportedTensor[] | undefined {
    const kinds = inputs.map(([name, { dtype, shape }]) => [name, dtype, shape]);
    const question = JSON.stringify([settings, kinds]);
    if (this.#foreseen?.question !== question) {
      this.#foreseen = { question, outputs: this.engine.call("foresee", settings, { inputs }).outputs };
    }
    return this.#foreseen.outputs;
  }

  #promise(route: GpuRoute, settings: Settings, inputs: Named, outputs: ReportedTensor[]): Results {
    const arrival = route.predict(settings, inputs).then(warn);
    let fromCpu: Answer | undefined;
    const computeNow = () => {
      this.#warnOfWaiting("await a result's `data()` or `array()` first");
      return (fromCpu ??= this.engine.call("predict", settings, { inputs }));
    };
    const tensors = outputs.map(({ dtype, shape }, i) => {
      return new Tensor(narrowed(dtype), [...(shape as number[])], {
        later: arrival.then((answer) => answer.tensors[i].values),
        now: () => computeNow().tensors[i].values,
      });
    });
    return { tensors, names: outputs.map(({ name }) => name) };
  }

  #warnOfWaiting(advice: string): void {
    const message = `the CPU made a prediction, since the GPU cannot be waited for: ${advice}`;
    if (!this.#hasWarnedOfWaiting) platform.warn(message);
    this.#hasWarnedOfWaiting = true;
  }
}
