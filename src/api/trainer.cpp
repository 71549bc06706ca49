#include "api/trainer.h"

#include "api/file_of.h"
#include "check/analysis.h"
#include "check/labels/check.h"

namespace trueshape {

Trainer::Trainer(const Model& model, train::Pass pass, const Objective& objective,
                 const FitOptions& fit, Options options)
    : options_(std::move(options)),
      seed_(fit.seed),
      usual_class_weights_(objective.class_weights),
      driver_(train::make_task(file_of(model), objective, pass, fit.threads), pass, fit.seed),
      stream_(std::in_place, driver_, options_) {}

void Trainer::compile(const Model& model, const Objective& objective) {
  driver_.replace_task(
      train::make_task(file_of(model), objective, driver_.pass(), driver_.task().threads));
  usual_class_weights_ = objective.class_weights;
  stream_.emplace(driver_, options_);
}

void Trainer::restart_with_moved_weights(const EditedModel& edited) {
  train::Task task = driver_.task();
  for (const auto& [key, tensor] : driver_.snapshot().variables)
    task.resumed[key] = StoredTensor(tensor);
  task.resumed = edited.under_new_names(task.resumed);
  task.model = file_of(edited.model);
  driver_.replace_task(std::move(task));
  // Otherwise dropout would draw the numbers of the first steps again.
  driver_.set_seed(++seed_);
  stream_.emplace(driver_, options_);
}

void Trainer::adopt(const EditedModel& edited) {
  if (!edited.renamed.empty()) {
    restart_with_moved_weights(edited);
    return;
  }
  const bool steps_hold = driver_.replace_model(file_of(edited.model), edited.weights);
  if (!steps_hold || edited.has_new_settings) stream_.emplace(driver_, options_);
  driver_.set_optimizer_state(edited.optimizer_state);
}

std::vector<std::string> Trainer::figure_names(const Samples& batch) const {
  const train::Task& task = driver_.task();
  const train::StepGraph step =
      build_valid_step(task, train::Pass::kEvaluate, read_dataset(task, options_, batch), {});
  std::vector<std::string> names;
  for (const train::MetricSeries& series : step.series) {
    if (!series.key.empty()) names.push_back(series.name);
  }
  return names;
}

Report Trainer::check(const Samples& samples, train::Pass pass,
                      std::optional<int64_t> batch_size) const {
  const train::Task& task = driver_.task();
  try {
    return train::check(task, read_dataset(task, options_, samples), pass, batch_size);
  } catch (const Error& error) {
    return checking::report_failure(task.model, error);
  }
}

Assessment Trainer::step(const Samples& batch, const std::map<int64_t, double>& class_weights) {
  auto& [driver, feed, check] = validation_ ? *validation_ : *stream_;
  Assessment result{{.format = driver.task().model.format}};
  try {
    driver.set_class_weights(class_weights.empty() ? usual_class_weights_ : class_weights);
    const train::Dataset dataset = feed.read(batch);
    result.report = check.check(driver.task(), dataset, driver.pass(), !feed.has_step_for(dataset));
    if (result.report.verdict() != Verdict::kOk) return result;
    feed.step(dataset);
    result.figures = driver.figures();
  } catch (const Error& error) {
    std::ranges::copy(error.findings(), std::back_inserter(result.report.findings));
  }
  return result;
}

void Trainer::begin_batch() {
  validation_.reset();
  loop_.reset();
  driver_.reset_figures();
}

void Trainer::begin_epochs(train::EpochRules rules) {
  validation_.reset();
  loop_.emplace(driver_, std::move(rules));
}

Trainer::NextPhase Trainer::advance(bool stop) {
  if (!loop_) fail(Code::kUsage, "no training has been begun");
  validation_.reset();
  if (loop_->advance(stop) == train::Phase::kValidating)
    validation_.emplace(loop_->driver(), options_);
  const std::vector<Figures>& history = loop_->history();
  return {loop_->phase(), driver_.position().epoch - 1,
          history.empty() ? Figures() : history.back()};
}

Model Trainer::model() {
  driver_.check_weights();
  return model_of(driver_.model());
}

Model Trainer::compiled_model() {
  driver_.check_weights();
  return model_of(driver_.compiled_model());
}

}  // namespace trueshape
