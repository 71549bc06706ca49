#include "run/planner.h"

#include "check/analysis.h"
#include "core/base/os.h"

namespace trueshape {
namespace {

// The names that decide which input each piece of data is for.
std::vector<std::string> names_of(std::span<const checking::UserData> given) {
  std::vector<std::string> names;
  for (const auto& [name, item] : given) names.insert(names.end(), {name, item.name});
  return names;
}

}  // namespace

Planner::Planner(const ModelFile& model, Options options, std::optional<int> threads,
                 Compiler compiler)
    : model_(model),
      options_(std::move(options)),
      compiler_(std::move(compiler)),
      threads_(threads.value_or(os::usable_cores())) {}

std::vector<Planner::Job> Planner::prepare(std::span<const Data> inputs,
                                           std::optional<int64_t> batch_size, Report& report) {
  report.format = model_.format;
  const std::vector<checking::UserData> given = checking::read_data(inputs);
  const std::scoped_lock lock(mutex_);
  if (!bound_model_ || names_of(given) != names_) {
    compiled_.clear();
    bound_model_.emplace(model_, options_, given);
    names_ = names_of(given);
  }
  const Batch data = bound_model_->feed(given);
  std::vector<Batch> batches = split_into_batches(bound_model_->declared(), data, batch_size);
  // A graph may be built for exactly one batch, but a Keras model is checked on all its data.
  const bool is_checked_whole = batches.size() > 1 && holds_layers(model_.format);
  if (is_checked_whole) report = analyse(*bound_model_, data).report;
  std::vector<Job> jobs;
  for (Batch& batch : batches) {
    if (report.verdict() != Verdict::kOk) break;
    const Compiled& compiled = compile_for(batch);
    if (!compiled.executable || (jobs.empty() && !is_checked_whole)) report = compiled.report;
    jobs.push_back({std::move(batch), compiled.executable});
  }
  if (report.verdict() != Verdict::kOk) jobs.clear();
  return jobs;
}

Planner::Compiled Planner::compile_for(const Batch& batch) {
  std::vector<ReportedShape> shapes = checking::shapes_of(batch);
  const auto known = std::ranges::find(compiled_, shapes, &Compiled::shapes);
  if (known != compiled_.end()) {
    compiled_.splice(compiled_.begin(), compiled_, known);
    return *known;
  }
  auto [report, program] = analyse(*bound_model_, batch);
  Compiled compiled{std::move(shapes), std::move(report)};
  if (compiled.report.verdict() != Verdict::kOk) return compiled;
  if (compiled_.size() == kPlansKept) compiled_.pop_back();
  compiled.executable =
      std::make_shared<Executable>(compiler_(std::move(*program), threads_), state_, threads_);
  // Cache the report without the parts that depend on this data's values rather than its shape.
  Report& kept = compiled_.emplace_front(compiled).report;
  kept.adjustments.clear();
  std::erase_if(kept.findings, [](const Finding& found) { return found.code == Code::kNotFinite; });
  return compiled;
}

void Planner::attempt(Prediction& prediction, FunctionRef<void()> work) const {
  try {
    work();
  } catch (const Error& error) {
    std::vector<Finding>& findings = prediction.report.findings;
    std::ranges::move(checking::report_failure(model_, error).findings,
                      std::back_inserter(findings));
    checking::normalize_findings(findings);
    prediction.outputs.clear();
  }
}

void join_results(std::span<const Planner::Job> jobs, std::span<const std::vector<Tensor>> results,
                  Prediction& prediction) {
  std::vector<Batch> batches;
  for (const Planner::Job& job : jobs) batches.push_back(job.batch);
  std::vector<TensorInfo>& described = prediction.report.outputs;
  for (size_t i = 0; i < described.size() && !jobs.empty(); ++i) {
    std::vector<Tensor> parts;
    for (const std::vector<Tensor>& outputs : results) parts.push_back(outputs[i]);
    Tensor whole = join_batches(described[i].name, parts, batches);
    described[i].shape = reported(to_shape(whole.extents()));
    prediction.outputs.push_back({described[i].name, std::move(whole)});
  }
}

}  // namespace trueshape
