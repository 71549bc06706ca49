// The interface that is the same wherever the package runs.

export type { IOHandler, ModelArtifacts, SaveResult } from "./artifacts.js";
export { getBackend, ready, setBackend } from "./backend.js";
export { type CompileArgs, type Optimizer, train } from "./compile.js";
export { type TensorLike, ones, randomNormal, scalar, tensor, zeros } from "./create.js";
export { tensor1d, tensor2d, tensor3d, tensor4d } from "./create.js";
export type { Batch, Dataset } from "./feeds.js";
export type { AnyTensor, Tensors } from "./interop.js";
export { type LoadOptions, type Source, loadGraphModel, loadLayersModel } from "./load.js";
export { Model as GraphModel, Model as LayersModel } from "./model.js";
export type { Benchmark, CheckArgs, Fix, FixArgs } from "./model.js";
export type { FitArgs, FitDatasetArgs, PredictArgs, TensorInfo } from "./model.js";
export type { DataType } from "./platform.js";
export type { PlannedStep } from "./predictions.js";
export type { Action, Finding, Place, Report, Suggestion } from "./report.js";
export { TrueshapeError } from "./report.js";
export type { SaveArgs } from "./saving.js";
export { Tensor, dispose, keep, tidy } from "./tensor.js";
export type { Callback, History, Logs } from "./training.js";
export type { GpuOptions } from "./webgpu/gpu.js";
