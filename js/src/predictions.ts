// One model's predictions, on whichever back end has been chosen.

import { currentGpu } from "./backend.js";
import type { InferredOutput, PredictRequest, PredictResult } from "./calls.js";
import { type Engine, warn } from "./engine.js";
import type { AnyTensor, Named, Tensors } from "./interop.js";
import { copiesOf, isFromTfjs, makeTensor, named } from "./interop.js";
import { type DataType, platform } from "./platform.js";
import { Tensor } from "./tensor.js";
import { GpuRoute } from "./webgpu/route.js";

export type Settings = Omit<PredictRequest, "inputs">;

export interface Results {
  tensors: AnyTensor[];
  names: string[];
}

export interface PlannedStep {
  /** Of the layer or node. A step also does the work of those that were fused into it. */
  name: string;
  kernel: string;
  backend: "cpu" | "webgpu";
  /** Why it is not on the GPU, if there is one. */
  reason?: string;
}

function requestOf({ outputs, batch_size }: Settings, inputs: Named): PredictRequest {
  return { inputs, outputs, batch_size };
}

function resultsOf({ tensors, names, warnings }: PredictResult, forTfjs: boolean): Results {
  warn(warnings);
  return { tensors: tensors.map((raw) => makeTensor(raw, forTfjs)), names };
}

// What the engine narrows each dtype to.
function narrowed(dtype: string): DataType {
  if (dtype === "bool" || dtype === "string") return dtype;
  return dtype.includes("int") ? "int32" : "float32";
}

export class Predictions {
  #route: GpuRoute | undefined;
  #foreseen: { question: string; outputs: InferredOutput[] } | undefined;
  #hasWarnedOfWaiting = false;

  constructor(private readonly engine: Engine) {}

  /** A page cannot wait for a GPU, so on one the tensors get their values later. */
  now(x: Tensors, settings: Settings): Results {
    const inputs = named(x);
    const forTfjs = isFromTfjs(x);
    const route = this.#currentRoute();
    const outputs = route && !forTfjs ? this.#foresee(settings, inputs) : undefined;
    if (route && outputs?.length) {
      const copies: Named = inputs.map(([name, one]) => [
        name,
        { ...one, values: one.values.slice() },
      ]);
      return this.#promise(route, settings, copies, outputs);
    }
    const result = this.engine.sync.predict(requestOf(settings, inputs));
    if (route) this.#warnOfWaiting("`predictAsync` and `executeAsync` can");
    return resultsOf(result, forTfjs);
  }

  async later(x: Tensors, settings: Settings): Promise<Results> {
    const result = await (this.#currentRoute()?.predict(settings, copiesOf(x)) ??
      this.engine.async.predict(requestOf(settings, named(x))));
    return resultsOf(result, isFromTfjs(x));
  }

  async steps(x: Tensors, settings: Settings): Promise<PlannedStep[]> {
    const limits = this.#currentRoute()?.gpu.limits;
    const prediction = requestOf(settings, named(x));
    const steps = await this.engine.async.list_steps({ prediction, limits });
    const reason = currentGpu() && this.#route?.failure;
    return steps.map(({ is_on_gpu, ...step }) => ({
      ...step,
      backend: is_on_gpu ? "webgpu" : "cpu",
      ...(reason && { reason }),
    }));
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

  #foresee(settings: Settings, inputs: Named): InferredOutput[] {
    const kinds = inputs.map(([name, { dtype, shape }]) => [name, dtype, shape]);
    const question = JSON.stringify([settings, kinds]);
    if (this.#foreseen?.question !== question) {
      this.#foreseen = {
        question,
        outputs: this.engine.sync.infer_outputs(requestOf(settings, inputs)),
      };
    }
    return this.#foreseen.outputs;
  }

  #promise(route: GpuRoute, settings: Settings, inputs: Named, outputs: InferredOutput[]): Results {
    const arrival = route.predict(settings, inputs).then((result) => {
      warn(result.warnings);
      return result;
    });
    let fromCpu: PredictResult | undefined;
    const computeNow = () => {
      this.#warnOfWaiting("`data` and `array` can");
      return (fromCpu ??= this.engine.sync.predict(requestOf(settings, inputs)));
    };
    const tensors = outputs.map(({ dtype, shape }, i) => {
      const valuesIn = ({ tensors: all }: PredictResult) => {
        if (String(all[i].shape) === String(shape)) return all[i].values;
        throw new Error("the model was changed before it had made this prediction");
      };
      const pending = { later: arrival.then(valuesIn), now: () => valuesIn(computeNow()) };
      return new Tensor(narrowed(dtype), [...shape], pending);
    });
    return { tensors, names: outputs.map(({ name }) => name) };
  }

  #warnOfWaiting(advice: string): void {
    const message = `the CPU made a prediction, since this call cannot wait for the GPU: ${advice}`;
    if (!this.#hasWarnedOfWaiting) platform.warn(message);
    this.#hasWarnedOfWaiting = true;
  }
}
