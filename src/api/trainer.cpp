#include "api/trainer.h"

#include "api/file_of.h"
#include "check/analysis.h"
#include "check/labels/check.h"

namespace trueshape {

Trainer::Trainer(const Model& model, train::Pass pass, const Objective& objective,
                 const FitOptions& fit, Options options)
    : options_(std::move(options)),
      usual_class_weights_(objective.class_weights),
      driver_(train::make_task(file_of(model), objective, pass, fit.threads), pass, fit.seed),
      stream_(std::in_place, driver_, options_) {}

void Trainer::compile(const Model& model, const Objective& objective) {
  driver_.replace_task(
      train::make_task(file_of(model), objective, driver_.pass(), driver_.task().threads));
  usual_class_weights_ = objective.class_weights;
  stream_.emplace(driver_, options_);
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

}  // namespace trueshape
