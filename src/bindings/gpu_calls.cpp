#include "bindings/gpu_calls.h"

#include "api/gpu_predictor.h"
#include "bindings/live_model.h"

namespace trueshape::bindings {
namespace {

std::optional<webgpu::Limits> limits_of(const std::optional<GpuLimits>& given) {
  if (!given) return std::nullopt;
  return webgpu::Limits{given->buffer_bytes,
                        given->fewest_elements.value_or(webgpu::Limits().fewest_elements)};
}

GpuStage describe_stage(const webgpu::Stage& stage) {
  GpuStage described;
  for (const webgpu::Transfer& upload : stage.uploads) described.uploads.push_back(upload.buffer);
  for (const auto& [dispatch, buffers] : stage.launches) {
    described.launches.push_back({dispatch->source,
                                  {dispatch->workgroups.begin(), dispatch->workgroups.end()},
                                  {buffers.begin(), buffers.end()}});
  }
  for (const webgpu::Transfer& download : stage.downloads)
    described.downloads.push_back({download.buffer, download.bytes});
  return described;
}

GpuPlan describe_plan(webgpu::StagedRun& run) {
  const webgpu::GpuSchedule& gpu_schedule = run.gpu_schedule();
  GpuPlan plan{.buffer_bytes = gpu_schedule.buffer_bytes,
               .constants = run.contents(gpu_schedule.constants)};
  for (const webgpu::Transfer& constant : gpu_schedule.constants)
    plan.constant_buffers.push_back(constant.buffer);
  for (const webgpu::Stage& stage : gpu_schedule.stages)
    plan.stages.push_back(describe_stage(stage));
  return plan;
}

GpuProgress advance(Context& context, const std::shared_ptr<GpuPredictor>& predictor,
                    std::span<const Tensor> downloads, std::span<const int64_t> known_plans) {
  const std::optional<GpuPredictor::PendingStage> next = predictor->advance(downloads);
  context.model().exchange_waiting(next ? predictor : nullptr);
  if (!next) return PredictResult::of(context, predictor->take_prediction());
  webgpu::StagedRun& run = *next->run;
  PendingGpuStage pending{next->plan, next->stage,
                          run.contents(run.gpu_schedule().stages[next->stage].uploads)};
  if (std::ranges::count(known_plans, pending.plan) == 0) pending.new_plan = describe_plan(run);
  return pending;
}

}  // namespace

GpuProgress begin_on_gpu(Context& context, const BeginOnGpuRequest& request) {
  const auto& [inputs, outputs, batch_size] = request.prediction;
  const auto predictor = context.model().gpu_predictor(outputs, limits_of(request.limits));
  predictor->begin(inputs, batch_size);
  return advance(context, predictor, {}, request.known_plans);
}

GpuProgress resume_on_gpu(Context& context, const ResumeOnGpuRequest& request) {
  const std::shared_ptr<GpuPredictor> predictor = context.model().exchange_waiting(nullptr);
  if (!predictor) fail(Code::kUsage, "no prediction has begun");
  return advance(context, predictor, request.downloads, request.known_plans);
}

std::vector<PlacedStep> list_steps(Context& context, const ListStepsRequest& request) {
  const LiveModel::Snapshot now = context.model().snapshot();
  GpuPredictor predictor(now.model, now.options, now.fit.threads, limits_of(request.limits));
  predictor.begin(request.prediction.inputs, request.prediction.batch_size);
  Report report = predictor.take_prediction().report;
  if (report.verdict() != Verdict::kOk) throw Refusal(std::move(report));
  std::vector<PlacedStep> steps;
  for (const GpuPredictor::PlacedStep& step : predictor.steps()) {
    steps.push_back({step.name, step.kernel, step.is_on_gpu});
    if (!step.reason.empty()) steps.back().reason = step.reason;
  }
  return steps;
}

std::vector<InferredOutput> infer_outputs(Context& context, const PredictRequest& request) {
  LiveModel::Snapshot now = context.model().snapshot();
  if (!request.outputs.empty()) now.options.outputs = request.outputs;
  const std::optional<std::vector<TensorInfo>> outputs =
      trueshape::infer_outputs(now.model, now.options, request.inputs);
  if (!outputs) return {};
  std::vector<InferredOutput> inferred;
  for (const TensorInfo& output : *outputs) {
    inferred.push_back({output.name, std::string(name_of(output.dtype))});
    for (const ReportedDim& size : *output.shape)
      inferred.back().shape.push_back(std::get<int64_t>(size));
  }
  return inferred;
}

}  // namespace trueshape::bindings
