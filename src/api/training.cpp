#include "trueshape/training.h"

#include "api/file_of.h"
#include "api/for_cpp.h"
#include "check/analysis.h"
#include "check/labels/check.h"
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
  checking::normalize_findings(report.findings);
}

void train_task(const Task& task, const Samples& samples, const FitOptions& fit,
                const Options& options, Training& result) {
  Report& report = result.report;
  const Dataset dataset = read_dataset(task, options, samples);
  report = check(task, dataset, Pass::kTrain, fit.batch_size);
  if (report.verdict() != Verdict::kOk) return;
  Split training = Split::whole(dataset);
  Split validation;
  std::optional<Dataset> held_out;
  if (!fit.validation.inputs.empty() || !fit.validation.labels.empty()) {
    held_out = read_dataset(task, options, fit.validation, dataset.classes);
    require_same_column_order(dataset, *held_out);
    add_findings(report, check(task, *held_out, Pass::kEvaluate, fit.batch_size).findings);
    if (report.verdict() != Verdict::kOk) return;
    validation = Split::whole(*held_out);
  } else if (fit.validation_split != 0) {
    validation = training.split_off_validation(fit.validation_split);
  }
  if (const auto* document = task.model.as<keras::Document>();
      document && !can_store(*document, task.compilation)) {
    report.adjustments.emplace_back(
        "the model's framework lacks this loss or this optimizer, so the model will be saved "
        "without them");
  }
  if (fit.on_start) fit.on_start(for_cpp(report));

  const auto on_ready = [&](const ModelFile& untrained) { fit.on_ready(model_of(untrained)); };
  const auto on_best = [&](const ModelFile& best) { fit.on_best(model_of(best)); };
  train::Fitted fitted = train::fit(task, training, validation, fit, {on_ready, on_best});
  add_findings(report, fitted.findings);
  result.end = fitted.end;
  result.history = std::move(fitted.history);
  result.model = model_of(std::move(fitted.model));
}

}  // namespace

Report check_training(const Model& model, const Samples& samples, const Objective& objective,
                      const Options& options, std::span<const NamedShape> label_shapes) {
  try {
    const Task task = train::make_task(file_of(model), objective, Pass::kTrain);
    return for_cpp(
        check(task, dataset_from_shapes(task, options, samples, label_shapes), Pass::kTrain));
  } catch (const Error& error) {
    return for_cpp(checking::report_failure(file_of(model), error));
  }
}

Training train_model(const Model& model, const Samples& samples, const Objective& objective,
                     const FitOptions& fit, const Options& options) {
  Training result{{.format = model.format()}};
  try {
    const Task task = train::make_task(file_of(model), objective, Pass::kTrain, fit.threads);
    train_task(task, samples, fit, options, result);
  } catch (const Error& error) {
    add_findings(result.report, checking::report_failure(file_of(model), error).findings);
  }
  return for_cpp(std::move(result));
}

Assessment evaluate_model(const Model& model, const Samples& samples, const Objective& objective,
                          const FitOptions& fit, const Options& options) {
  Assessment result{{.format = model.format()}};
  try {
    const Task task = train::make_task(file_of(model), objective, Pass::kEvaluate, fit.threads);
    const Dataset dataset = read_dataset(task, options, samples);
    result.report = check(task, dataset, Pass::kEvaluate, fit.batch_size);
    if (result.report.verdict() == Verdict::kOk)
      result.figures = evaluate(task, Split::whole(dataset), fit.batch_size);
  } catch (const Error& error) {
    add_findings(result.report, checking::report_failure(file_of(model), error).findings);
  }
  return for_cpp(std::move(result));
}

}  // namespace trueshape
