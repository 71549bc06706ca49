#include "train/epoch_loop.h"

#include "core/base/places.h"
#include "core/base/suggest.h"

namespace trueshape::train {
namespace {

// These two are the defaults of Keras's ReduceLROnPlateau.
constexpr double kPlateauMargin = 1e-4;
constexpr double kPlateauFactor = 0.1;

std::string validated(const std::string& name) { return "val_" + name; }

}  // namespace

void EpochLoop::Patience::observe(double score) {
  ++waited;
  if (!(score < best - margin)) return;
  best = score;
  waited = 0;
}

EpochLoop::EpochLoop(StepDriver& driver, EpochRules rules)
    : trainer_(driver), rules_(std::move(rules)), plateau_{kPlateauMargin} {
  if (rules_.monitor.empty()) rules_.monitor = rules_.validates ? validated("loss") : "loss";
  // An unknown monitor is refused now if a step has been compiled, or else after the first epoch.
  if (!driver.series().empty()) sign_of_monitor();
  if (rules_.reduce_on_plateau && !driver.learning_rate()) {
    throw Error(about_option(
        OptionId::kReduceOnPlateau,
        {.code = Code::kUsage,
         .message = "the optimizer follows a schedule, so its learning rate cannot be reduced",
         .suggestions = {
             suggest("give a fixed rate with {}", action::SetOption{OptionId::kLearningRate})}}));
  }
  driver.begin_training(rules_.initial_epoch);
}

Phase EpochLoop::advance(bool stop) {
  // The phase is set to kFinished first, so that the training is over if anything below throws.
  switch (std::exchange(phase_, Phase::kFinished)) {
    case Phase::kReady:
      return phase_ = begin_epoch(stop);
    case Phase::kTraining:
      return phase_ = end_steps();
    case Phase::kValidating:
      return phase_ = end_epoch();
    case Phase::kEpochEnded:
      reduce_rate_on_plateau();
      return phase_ = begin_epoch(stop);
    case Phase::kFinished:
      break;
  }
  return phase_;
}

void EpochLoop::interrupt() {
  validator_.reset();
  if (std::exchange(phase_, Phase::kFinished) == Phase::kTraining) trainer_.pool_statistics();
  end_ = Training::End::kInterrupted;
  trainer_.check_weights();
}

bool EpochLoop::is_best_epoch() const {
  return since_best_.waited == 0 && !trainer_.has_non_finite_weights();
}

Phase EpochLoop::begin_epoch(bool stop) {
  if (stop || (rules_.early_stopping && !history_.empty() &&
               since_best_.waited >= *rules_.early_stopping)) {
    return finish(Training::End::kStoppedEarly);
  }
  if (rules_.initial_epoch + std::ssize(history_) >= rules_.epochs)
    return finish(Training::End::kCompleted);
  trainer_.begin_epoch();
  return Phase::kTraining;
}

Phase EpochLoop::end_steps() {
  trainer_.pool_statistics();
  if (!rules_.validates) return end_epoch();
  trainer_.check_weights();
  validator_ = trainer_.make_evaluator();
  return Phase::kValidating;
}

Phase EpochLoop::end_epoch() {
  Figures figures = trainer_.figures();
  if (const std::unique_ptr<StepDriver> validator = std::move(validator_)) {
    for (const auto& [name, value, each] : validator->figures())
      figures.push_back({validated(name), value, each});
  }
  if (rules_.reduce_on_plateau)
    figures.push_back({"learning_rate", *trainer_.learning_rate_in_use()});
  // A phase that was given no batches may have no figures. Such an epoch is never the best.
  const auto monitored = std::ranges::find(figures, rules_.monitor, &Figure::name);
  const double sign = trainer_.series().empty() ? 1 : sign_of_monitor();
  const double score = monitored == figures.end() ? std::numeric_limits<double>::infinity()
                                                  : sign * monitored->value;
  history_.push_back(std::move(figures));
  since_best_.observe(score);
  plateau_.observe(score);
  if (rules_.early_stopping && is_best_epoch()) best_ = trainer_.snapshot();
  return Phase::kEpochEnded;
}

Phase EpochLoop::finish(Training::End end) {
  trainer_.finish_training();
  // As in Keras, the best epoch's weights are restored even if early stopping never triggered.
  if (best_) trainer_.restore(*std::exchange(best_, std::nullopt));
  end_ = end;
  return Phase::kFinished;
}

double EpochLoop::sign_of_monitor() const {
  std::vector<std::string> names;
  for (const MetricSeries& series : trainer_.series()) {
    names.push_back(series.name);
    if (rules_.validates) names.push_back(validated(series.name));
    if (std::ranges::count(names, rules_.monitor) > 0) return series.lower_is_better ? 1 : -1;
  }
  fail_with_cause(OptionId::kMonitor, Code::kUsage, "there is no `{}` to monitor, only {}",
                  rules_.monitor, fmt::join(names, ", "));
}

void EpochLoop::reduce_rate_on_plateau() {
  if (!rules_.reduce_on_plateau || plateau_.waited < *rules_.reduce_on_plateau) return;
  plateau_.waited = 0;
  trainer_.set_learning_rate(*trainer_.learning_rate_in_use() * kPlateauFactor);
}

}  // namespace trueshape::train
