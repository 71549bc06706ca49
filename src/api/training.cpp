#include "trueshape/training.h"

#include <cmath>

#include "api/file_of.h"
#include "check/analysis.h"
#include "check/labels/check.h"
#include "core/base/os.h"
#include "train/fit.h"

namespace trueshape {
namespace {

using train::Dataset;
using train::Pass;
using train::Split;
using train::Task;

void add_findings(Report& report, std::span<const Finding> findings) {
  for (const Finding& finding : findings) {
    if (std::ranges::count(report.findings, finding.message, &Finding::message) == 0)
      report.findings.push_back(finding);
  }
  diagnose::settle(report.findings);
}

Split whole(const Dataset& dataset) {
  for (const train::Column* column : dataset.columns()) {
    if (column->rows()) return {&dataset, 0, *column->rows()};
  }
  blame("--input", Code::kSampleCount, "the data has no axis of samples");
}

// As in Keras, the last samples are held back, before any shuffling.
Split hold_back(Split& training, double share) {
  const auto kept =
      static_cast<int64_t>(std::floor(training.count * (1 - std::clamp(share, 0.0, 1.0))));
  if (!(share > 0) || kept == 0 || kept == training.count) {
    blame("--validation-split", Code::kUsage,
          "a share of {} of {} leaves none to train on or none to validate on", share,
          count_of(training.count, "sample"));
  }
  return {training.dataset, kept, std::exchange(training.count, kept) - kept};
}

void train_task(const Task& task, const Samples& samples, const FitOptions& fit,
                const Options& options, Training& result) {
  Report& report = result.report;
  const Dataset dataset = read_dataset(task, options, samples);
  report = check(task, dataset, Pass::kTrain, fit.batch_size).report;
  if (report.verdict() != Verdict::kOk) return;
  Split training = whole(dataset);
  Split validation;
  std::optional<Dataset> held_out;
  if (!fit.validation.inputs.empty() || !fit.validation.labels.empty()) {
    held_out = read_dataset(task, options, fit.validation, dataset.classes);
    add_findings(report, check(task, *held_out, Pass::kEvaluate, fit.batch_size).report.findings);
    if (report.verdict() != Verdict::kOk) return;
    validation = whole(*held_out);
  } else if (fit.validation_split != 0) {
    validation = hold_back(training, fit.validation_split);
  }
  if (const keras::Document* document = task.model.layers();
      document && !can_store(*document, task.compilation)) {
    report.adjustments.emplace_back(
        "the model's framework lacks this loss or this optimizer, so the model will be saved "
        "without them");
  }
  if (fit.on_start) fit.on_start(report);

  const auto on_ready = [&](const ModelFile& untrained) { fit.on_ready(model_of(untrained)); };
  const auto on_best = [&](const ModelFile& best) { fit.on_best(model_of(best)); };
  train::Fitted fitted = train::fit(task, training, validation, fit, {on_ready, on_best});
  add_findings(report, fitted.findings);
  result.end = fitted.end;
  result.history = std::move(fitted.history);
  result.model = model_of(std::move(*fitted.model));
}

}  // namespace

Report check_training(const Model& model, const Samples& samples, const Objective& objective,
                      const Options& options, std::span<const NamedShape> label_shapes) {
  try {
    const Task task = train::make_task(file_of(model), objective, Pass::kTrain);
    return check(task, sketch_dataset(task, options, samples, label_shapes), Pass::kTrain).report;
  } catch (const Error& error) {
    return diagnose::report_failure(file_of(model), error);
  }
}

Training train_model(const Model& model, const Samples& samples, const Objective& objective,
                     const FitOptions& fit, const Options& options) {
  Training result{{.format = model.format()}};
  try {
    Task task = train::make_task(file_of(model), objective, Pass::kTrain);
    task.threads = fit.threads;
    train_task(task, samples, fit, options, result);
  } catch (const Error& error) {
    add_findings(result.report, diagnose::report_failure(file_of(model), error).findings);
  }
  return result;
}

Assessment evaluate_model(const Model& model, const Samples& samples, const Objective& objective,
                          const FitOptions& fit, const Options& options) {
  Assessment result{{.format = model.format()}};
  try {
    Task task = train::make_task(file_of(model), objective, Pass::kEvaluate);
    task.threads = fit.threads;
    const Dataset dataset = read_dataset(task, options, samples);
    result.report = check(task, dataset, Pass::kEvaluate, fit.batch_size).report;
    if (result.report.verdict() != Verdict::kOk) return result;
    ThreadPool threads(fit.threads.value_or(os::usable_cores()));
    result.figures = evaluate(task, whole(dataset), batch_size_for(dataset, fit), threads);
  } catch (const Error& error) {
    add_findings(result.report, diagnose::report_failure(file_of(model), error).findings);
  }
  return result;
}

}  // namespace trueshape
