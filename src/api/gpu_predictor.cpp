#include "api/gpu_predictor.h"

#include <atomic>

#include "api/file_of.h"
#include "check/analysis.h"
#include "engine/webgpu/compile.h"

namespace trueshape {
namespace {

bool keeps_state(const Program& program) {
  return std::ranges::any_of(program.graph().variables(), &Variable::changes);
}

}  // namespace

GpuPredictor::GpuPredictor(Model model, Options options, std::optional<int> threads,
                           std::optional<webgpu::Limits> limits)
    : limits_(limits),
      model_(std::move(model)),
      planner_(file_of(model_), std::move(options), threads,
               std::bind_front(&GpuPredictor::compile_plan, this)) {}

Plan GpuPredictor::compile_plan(Program program, ThreadPool& threads) {
  if (!limits_) return compile(std::move(program), threads);
  // If the device were lost during a run, the model's state would be left half updated.
  if (keeps_state(program)) fail(Code::kUsage, "it keeps state from one call to the next");
  return webgpu::compile(std::move(program), threads, *limits_, reasons_);
}

void GpuPredictor::begin(std::span<const Data> inputs, std::optional<int64_t> batch_size) {
  prediction_ = {};
  jobs_.clear();
  results_.clear();
  is_running_ = false;
  // Copy the arrays, since the caller may free them before it calls advance().
  std::vector<Data> own(inputs.begin(), inputs.end());
  for (Data& data : own) {
    if (Tensor* tensor = std::get_if<Tensor>(&data.source)) *tensor = tensor->clone();
  }
  planner_.attempt(prediction_,
                   [&] { jobs_ = planner_.prepare(own, batch_size, prediction_.report); });
}

void GpuPredictor::start(const Planner::Job& job) {
  static std::atomic<int64_t> plans_made = 0;
  const auto known = std::ranges::find(kept_, &job.executable->plan(),
                                       [](const CachedRun& kept) { return &kept.run.plan(); });
  if (known != kept_.end()) {
    kept_.splice(kept_.begin(), kept_, known);
  } else {
    if (kept_.size() == Planner::kPlansKept) kept_.pop_back();
    kept_.push_front({++plans_made, webgpu::StagedRun(job.executable)});
  }
  kept_.front().run.start(checking::tensors_of(job.batch));
}

std::optional<GpuPredictor::PendingStage> GpuPredictor::run_to_next_stage(
    std::span<const Tensor> downloads) {
  if (is_running_) kept_.front().run.accept(downloads);
  while (results_.size() < jobs_.size()) {
    if (!std::exchange(is_running_, true)) start(jobs_[results_.size()]);
    auto& [plan, run] = kept_.front();
    if (const std::optional<int> stage = run.advance()) return PendingStage{&run, *stage, plan};
    results_.push_back(run.finish());
    is_running_ = false;
  }
  join_results(jobs_, results_, prediction_);
  return std::nullopt;
}

std::optional<GpuPredictor::PendingStage> GpuPredictor::advance(std::span<const Tensor> downloads) {
  std::optional<PendingStage> pending;
  planner_.attempt(prediction_, [&] { pending = run_to_next_stage(downloads); });
  if (pending) return pending;
  jobs_.clear();
  results_.clear();
  is_running_ = false;
  return std::nullopt;
}

std::vector<GpuPredictor::PlacedStep> GpuPredictor::steps() const {
  std::vector<PlacedStep> steps;
  if (jobs_.empty()) return steps;
  const Plan& plan = jobs_.front().executable->plan();
  for (const Step& step : plan.steps) {
    if (step.kind != Step::Kind::kEvaluate) continue;
    const std::string& name = plan.program.graph().origins()[step.origin].name;
    const bool is_on_gpu = webgpu::dispatch_of(step) != nullptr;
    const auto reason = is_on_gpu ? reasons_.end() : reasons_.find(name);
    steps.push_back({name, std::string(step.op->name()), is_on_gpu,
                     reason == reasons_.end() ? "" : reason->second});
  }
  return steps;
}

std::optional<std::vector<TensorInfo>> infer_outputs(const Model& model, const Options& options,
                                                     std::span<const Data> inputs) {
  const std::vector<checking::UserData> given = checking::read_data(inputs);
  const checking::BoundModel bound_model(file_of(model), options, given);
  const auto [report, program] = analyse(bound_model, bound_model.feed(given));
  if (report.verdict() != Verdict::kOk || keeps_state(*program)) return std::nullopt;
  for (const Port& output : program->outputs()) {
    if (output.value.is_opaque() || !static_extents(output.value.shape())) return std::nullopt;
  }
  return report.outputs;
}

}  // namespace trueshape
