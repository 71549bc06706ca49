// Running a model on files, and timing it.

import { setBackend } from "../../js/src/backend.js";
import type { Engine } from "../../js/src/engine.js";
import type { AnyTensor } from "../../js/src/interop.js";
import type { RawTensor } from "../../js/src/platform.js";
import { type PlannedStep, Predictions } from "../../js/src/predictions.js";
import type { Report } from "../../js/src/report.js";
import { Tensor } from "../../js/src/tensor.js";
import { callWithFiles } from "./calls.js";

export interface Trial {
  files: File[];
  /** What an image's black and white become, for an input of floats. */
  pixels: [low: number, high: number];
  backend: string;
}

export interface Run {
  inputs: Record<string, Tensor>;
  outputs: [name: string, tensor: AnyTensor][];
  milliseconds: number;
  steps: PlannedStep[];
}

export function isImage(file: File): boolean {
  return /\.(png|jpe?g|gif|bmp|webp)$/i.test(file.name);
}

// The engine decodes and fits each file to its input, and gives the result if that input is asked
// for as an output. The real outputs are asked for too, since they decide which sizes will do.
async function fitted(engine: Engine, files: File[], declared: Report) {
  const { inputs, outputs } = declared;
  const wanted = new Set([...inputs, ...outputs].map(({ name }) => name));
  const { tensors } = await callWithFiles({ inputs: files }, declared, (paths) =>
    engine.async.predict({ inputs: paths.inputs, outputs: [...wanted] }),
  );
  return inputs.map(({ name }, i): [string, RawTensor] => [name, tensors[i]]);
}

function scaled({ dtype, shape, values }: RawTensor, [low, high]: Trial["pixels"]): Tensor {
  const scale = (pixel: number) => low + (pixel * (high - low)) / 255;
  return new Tensor(dtype, [...shape], values instanceof Float32Array ? values.map(scale) : values);
}

export async function run(engine: Engine, declared: Report, trial: Trial): Promise<Run> {
  if (!(await setBackend(trial.backend))) throw new Error("This browser offers no WebGPU device.");
  const pixels: Trial["pixels"] = trial.files.every(isImage) ? trial.pixels : [0, 255];
  const given = await fitted(engine, trial.files, declared);
  const inputs = Object.fromEntries(given.map(([name, raw]) => [name, scaled(raw, pixels)]));
  const predictions = new Predictions(engine);
  try {
    // The first run also makes the plan, so it is the second that is timed.
    const { names, tensors } = await predictions.later(inputs, {});
    const start = performance.now();
    await predictions.later(inputs, {});
    const milliseconds = performance.now() - start;
    const outputs = names.map((name, i): [string, AnyTensor] => [name, tensors[i]]);
    return { inputs, outputs, milliseconds, steps: await predictions.steps(inputs, {}) };
  } finally {
    await predictions.forget();
  }
}
