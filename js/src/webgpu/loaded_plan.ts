// The buffers and pipelines of a plan on a device. src/engine/webgpu/gpu_schedule.h describes them.

import type { GpuLaunch, GpuPlan, GpuStage } from "../calls.js";
import type { RawTensor } from "../platform.js";
import type { Gpu } from "./gpu.js";

// From GPUBufferUsage and GPUMapMode, which are not global everywhere.
const MAP_READ = 1;
const COPY_SRC = 4;
const COPY_DST = 8;
const STORAGE = 128;

export class LoadedPlan {
  readonly #bound = new Map<GpuLaunch, [GPUComputePipeline, GPUBindGroup]>();
  readonly #readBack = new Map<GpuStage, GPUBuffer>();
  #buffers: GPUBuffer[] = [];

  constructor(
    private readonly gpu: Gpu,
    private readonly stages: GpuStage[],
  ) {}

  async load({ buffer_bytes, constant_buffers, constants }: GpuPlan): Promise<void> {
    const { gpu, stages } = this;
    const launches = stages.flatMap((stage) => stage.launches);
    const pipelines = await gpu.watching(() => {
      this.#allocate(buffer_bytes);
      this.#upload(constant_buffers, constants);
      // Layers of one shape have one shader.
      const compiled = new Map<string, Promise<GPUComputePipeline>>();
      const compiling = launches.map(({ source, buffers }) => {
        const pipeline = compiled.get(source) ?? gpu.compile(source, buffers.length);
        compiled.set(source, pipeline);
        return pipeline;
      });
      return Promise.all(compiling);
    });
    await gpu.watching(() => {
      for (const [i, launch] of launches.entries()) {
        this.#bind(launch, pipelines[i]);
      }
    });
  }

  /** Returns the stage's downloads, and waits for its work to end only if it has any. */
  async run(index: number, uploads: RawTensor[]): Promise<RawTensor[]> {
    const stage = this.stages[index];
    const readBack = this.#readBack.get(stage);
    const submitted = this.gpu.watching(() => {
      this.#upload(stage.uploads, uploads);
      this.#submit(stage, readBack);
    });
    // Work that the device has refused would leave old results to be read.
    await Promise.all([submitted, readBack?.mapAsync(MAP_READ)]);
    if (!readBack) return [];
    const all = new Float32Array(readBack.getMappedRange().slice(0));
    readBack.unmap();
    let end = 0;
    return stage.downloads.map(({ bytes }) => {
      const values = all.subarray(end, (end += bytes / all.BYTES_PER_ELEMENT));
      return { dtype: "float32", shape: [values.length], values };
    });
  }

  destroy(): void {
    for (const buffer of [...this.#buffers, ...this.#readBack.values()]) buffer.destroy();
  }

  #allocate(sizes: number[]): void {
    const create = (size: number, usage: number) => this.gpu.device.createBuffer({ size, usage });
    this.#buffers = sizes.map((size) => create(size, STORAGE | COPY_SRC | COPY_DST));
    for (const stage of this.stages) {
      const size = stage.downloads.reduce((sum, { bytes }) => sum + bytes, 0);
      if (size > 0) this.#readBack.set(stage, create(size, MAP_READ | COPY_DST));
    }
  }

  #bind(launch: GpuLaunch, pipeline: GPUComputePipeline): void {
    const entries = launch.buffers.map((buffer, binding) => {
      return { binding, resource: { buffer: this.#buffers[buffer] } };
    });
    const layout = pipeline.getBindGroupLayout(0);
    this.#bound.set(launch, [pipeline, this.gpu.device.createBindGroup({ layout, entries })]);
  }

  #upload(buffers: number[], tensors: RawTensor[]): void {
    for (const [i, buffer] of buffers.entries()) {
      const values = tensors[i].values as Float32Array<ArrayBuffer>;
      this.gpu.device.queue.writeBuffer(this.#buffers[buffer], 0, values);
    }
  }

  #submit(stage: GpuStage, readBack: GPUBuffer | undefined): void {
    const encoder = this.gpu.device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    for (const launch of stage.launches) {
      const [pipeline, group] = this.#bound.get(launch) as [GPUComputePipeline, GPUBindGroup];
      pass.setPipeline(pipeline);
      pass.setBindGroup(0, group);
      pass.dispatchWorkgroups(launch.workgroups[0], launch.workgroups[1]);
    }
    pass.end();
    let offset = 0;
    for (const { buffer, bytes } of stage.downloads) {
      encoder.copyBufferToBuffer(this.#buffers[buffer], 0, readBack as GPUBuffer, offset, bytes);
      offset += bytes;
    }
    this.gpu.device.queue.submit([encoder.finish()]);
  }
}
