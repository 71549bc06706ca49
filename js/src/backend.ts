// Choosing where predictions are computed, under TensorFlow.js's names.

import { platform } from "./platform.js";
import { Gpu, type GpuOptions } from "./webgpu/gpu.js";

// What programs written for TensorFlow.js call its back ends that have no GPU.
const CPU_NAMES = ["cpu", "wasm", "tensorflow"];

let chosen: Gpu | undefined;

/** Undefined if predictions are for the CPU. */
export function currentGpu(): Gpu | undefined {
  return chosen?.isLost ? undefined : chosen;
}

/** Resolves once the engine has started. Loading a model waits for that by itself. */
export function ready(): Promise<void> {
  return platform.ready();
}

/** Resolves to false, and changes nothing, if there is no such back end here. */
export async function setBackend(name: string, options: GpuOptions = {}): Promise<boolean> {
  await ready();
  if (CPU_NAMES.includes(name)) {
    chosen = undefined;
    return true;
  }
  const gpu = name === "webgpu" ? await Gpu.open(options) : undefined;
  if (!gpu) platform.warn(`there is no back end \`${name}\` here, so it stays \`${getBackend()}\``);
  chosen = gpu ?? chosen;
  return gpu !== undefined;
}

export function getBackend(): "cpu" | "wasm" | "webgpu" {
  return currentGpu() ? "webgpu" : platform.backend;
}
