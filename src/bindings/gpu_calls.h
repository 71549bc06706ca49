// The calls by which js/src/webgpu/ makes a prediction. The engine runs the CPU's part, and answers
// each call with the next stage for the GPU, or in the end with the prediction.
#pragma once

#include "bindings/prediction_calls.h"

namespace trueshape::bindings {

// engine/webgpu/placement.h explains these.
struct GpuLimits {
  int64_t buffer_bytes = 0;
  std::optional<int64_t> fewest_elements;
  TRUESHAPE_FIELDS(buffer_bytes, fewest_elements)
};

// engine/webgpu/gpu_schedule.h explains the next four records. Buffers are given by their numbers.
struct GpuLaunch {
  std::string source;
  std::vector<int64_t> workgroups;
  std::vector<int64_t> buffers;
  TRUESHAPE_FIELDS(source, workgroups, buffers)
};

struct GpuDownload {
  int64_t buffer = 0;
  int64_t bytes = 0;
  TRUESHAPE_FIELDS(buffer, bytes)
};

struct GpuStage {
  std::vector<int64_t> uploads;
  std::vector<GpuLaunch> launches;
  std::vector<GpuDownload> downloads;
  TRUESHAPE_FIELDS(uploads, launches, downloads)
};

struct GpuPlan {
  std::vector<int64_t> buffer_bytes;
  std::vector<int64_t> constant_buffers;
  std::vector<Tensor> constants;
  std::vector<GpuStage> stages;
  TRUESHAPE_FIELDS(buffer_bytes, constant_buffers, constants, stages)
};

// Asks the GPU to run one stage of a plan.
struct PendingGpuStage {
  int64_t plan = 0;
  int64_t stage = 0;
  std::vector<Tensor> uploads;
  // Set only if the plan is not among the caller's `known_plans`.
  std::optional<GpuPlan> new_plan;
  TRUESHAPE_FIELDS(plan, stage, uploads, new_plan)
};

using GpuProgress = std::variant<PendingGpuStage, PredictResult>;

struct BeginOnGpuRequest {
  PredictRequest prediction;
  GpuLimits limits;
  std::vector<int64_t> known_plans;
  TRUESHAPE_FIELDS(prediction, limits, known_plans)
};

GpuProgress begin_on_gpu(Context& context, const BeginOnGpuRequest& request);

struct ResumeOnGpuRequest {
  // The results of the stage that the GPU has just run.
  std::vector<Tensor> downloads;
  std::vector<int64_t> known_plans;
  TRUESHAPE_FIELDS(downloads, known_plans)
};

GpuProgress resume_on_gpu(Context& context, const ResumeOnGpuRequest& request);

struct ListStepsRequest {
  PredictRequest prediction;
  // Absent if there is no GPU.
  std::optional<GpuLimits> limits;
  TRUESHAPE_FIELDS(prediction, limits)
};

struct PlacedStep {
  std::string name;
  std::string kernel;
  bool is_on_gpu = false;
  // Why the step is not on the GPU. Absent if there is no GPU.
  std::optional<std::string> reason;
  TRUESHAPE_FIELDS(name, kernel, is_on_gpu, reason)
};

// Where each step of the plan for these inputs runs.
std::vector<PlacedStep> list_steps(Context& context, const ListStepsRequest& request);

struct InferredOutput {
  std::string name;
  std::string dtype;
  std::vector<int64_t> shape;
  TRUESHAPE_FIELDS(name, dtype, shape)
};

// The outputs that a prediction will have. The list is empty unless they are known for certain.
std::vector<InferredOutput> infer_outputs(Context& context, const PredictRequest& request);

}  // namespace trueshape::bindings
