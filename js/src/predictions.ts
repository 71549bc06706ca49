// One model's predictions, on whichever back end has been chosen.

import { currentGpu } from "./backend.js";
import { type Answer, type Engine, warn } from "./engine.js";
import type { AnyTensor, Named, Tensors } from "./interop.js";
import { copiesOf, isFromTfjs, makeTensor, named } from "./interop.js";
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
  return {
    tensors: warn(answer).tensors.map((raw) => makeTensor(raw, forTfjs)),
    names: answer.names,
  };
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
    if (route && outputs) {
      const copies: Named = inputs.map(([name, one]) => [
        name,
        { ...one, values: one.values.slice() },
      ]);
      return this.#promise(route, settings, copies, outputs);
    }
    const answer = this.engine.call("predict", settings, { inputs });
    if (route) this.#warnOfWaiting("`predictAsync` and `executeAsync` can");
    return resultsOf(answer, forTfjs);
  }

  async later(x: Tensors, settings: Settings): Promise<Results> {
    const answer = await (this.#currentRoute()?.predict(settings, copiesOf(x)) ??
      this.engine.callAsync("predict", settings, { inputs: named(x) }));
    return resultsOf(answer, isFromTfjs(x));
  }

  async steps(x: Tensors, settings: Settings): Promise<PlannedStep[]> {
    const limits = this.#currentRoute()?.gpu.limits;
    const answer = await this.engine.callAsync(
      "steps",
      { ...settings, limits },
      { inputs: named(x) },
    );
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
      this.#foreseen = {
        question,
        outputs: this.engine.call("foresee", settings, { inputs }).outputs,
      };
    }
    return this.#foreseen.outputs;
  }

  #promise(route: GpuRoute, settings: Settings, inputs: Named, outputs: ReportedTensor[]): Results {
    const arrival = route.predict(settings, inputs).then(warn);
    let fromCpu: Answer | undefined;
    const computeNow = () => {
      this.#warnOfWaiting("`data` and `array` can");
      return (fromCpu ??= this.engine.call("predict", settings, { inputs }));
    };
    const tensors = outputs.map(({ dtype, shape }, i) => {
      const valuesIn = ({ tensors: all }: Answer) => {
        if (String(all[i].shape) === String(shape)) return all[i].values;
        throw new Error("the model was changed before it had made this prediction");
      };
      const pending = { later: arrival.then(valuesIn), now: () => valuesIn(computeNow()) };
      return new Tensor(narrowed(dtype), [...(shape as number[])], pending);
    });
    return { tensors, names: outputs.map(({ name }) => name) };
  }

  #warnOfWaiting(advice: string): void {
    const message = `the CPU made a prediction, since this call cannot wait for the GPU: ${advice}`;
    if (!this.#hasWarnedOfWaiting) platform.warn(message);
    this.#hasWarnedOfWaiting = true;
  }
}
