// One WebGPU device, and what all models share of it.

import type { GpuLimits } from "../calls.js";
import { platform } from "../platform.js";

export interface GpuOptions {
  /** A `GPUDevice` to use, rather than one of Trueshape's own. */
  device?: object;
  /** Smaller work stays on the CPU, unless it is a product or its inputs are on the GPU. */
  fewestElements?: number;
}

// GPUShaderStage.COMPUTE, which is not global everywhere.
const COMPUTE = 4;
const ERRORS = ["validation", "out-of-memory", "internal"] as const;

const opened = new WeakMap<object, Gpu>();
let ownDevice: Promise<GPUDevice | undefined> | undefined;

async function requestDevice(): Promise<GPUDevice | undefined> {
  const { navigator } = globalThis as { navigator?: { gpu?: GPU } };
  const adapter = await navigator?.gpu?.requestAdapter({ powerPreference: "high-performance" });
  if (!adapter) return undefined;
  const { maxBufferSize, maxStorageBufferBindingSize } = adapter.limits;
  const requiredLimits = { maxBufferSize, maxStorageBufferBindingSize };
  const device = await adapter.requestDevice({ requiredLimits });
  void device.lost.then(() => (ownDevice = undefined));
  return device;
}

export class Gpu {
  readonly limits: GpuLimits;
  isLost = false;

  private constructor(readonly device: GPUDevice) {
    const { maxBufferSize, maxStorageBufferBindingSize } = device.limits;
    this.limits = { buffer_bytes: Math.min(maxBufferSize, maxStorageBufferBindingSize) };
    void device.lost.then(({ message }) => {
      this.isLost = true;
      platform.warn(`the GPU was lost, so predictions go on on the CPU: ${message}`);
    });
  }

  /** The same device gives the same Gpu, so that models keep what they have on it. */
  static async open({ device, fewestElements }: GpuOptions): Promise<Gpu | undefined> {
    if (
      fewestElements !== undefined &&
      !(Number.isInteger(fewestElements) && fewestElements >= 0)
    ) {
      throw new RangeError(`fewestElements is a whole number from 0 up, not ${fewestElements}`);
    }
    device ??= await (ownDevice ??= requestDevice().catch(() => undefined));
    if (!device) return undefined;
    const gpu = opened.get(device) ?? new Gpu(device as GPUDevice);
    opened.set(device, gpu);
    gpu.limits.fewest_elements = fewestElements;
    return gpu;
  }

  /** For a shader that reads all its `buffers` but the last, which it writes. */
  compile(code: string, buffers: number): Promise<GPUComputePipeline> {
    const { device } = this;
    const entries = Array.from({ length: buffers }, (_, binding): GPUBindGroupLayoutEntry => {
      const type = binding + 1 < buffers ? "read-only-storage" : "storage";
      return { binding, visibility: COMPUTE, buffer: { type } };
    });
    const bindGroupLayouts = [device.createBindGroupLayout({ entries })];
    return device.createComputePipelineAsync({
      layout: device.createPipelineLayout({ bindGroupLayouts }),
      compute: { module: device.createShaderModule({ code }) },
    });
  }

  /** Calls `work` at once, and rejects if the device objects to any of what that asked of it. */
  async watching<T>(work: () => T): Promise<Awaited<T>> {
    for (const kind of ERRORS) this.device.pushErrorScope(kind);
    const result = new Promise<T>((resolve) => {
      resolve(work());
    });
    result.catch(() => undefined);
    const errors = await Promise.all(ERRORS.map(() => this.device.popErrorScope()));
    const error = errors.find(Boolean);
    if (error) throw new Error(error.message);
    return await result;
  }
}
