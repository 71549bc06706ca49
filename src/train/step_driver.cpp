#include "train/step_driver.h"

#include <cmath>

#include "core/base/elements.h"
#include "frontends/keras/recurrent_state.h"
#include "train/ranks/ranks.h"
#include "train/trained.h"

namespace trueshape::train {

StepDriver::StepDriver(Task task, Pass pass, uint64_t seed)
    : task_(std::move(task)),
      pass_(pass),
      seed_(seed),
      threads_(std::make_shared<ThreadPool>(task_.threads.value_or(Ranks::world().cores()))) {
  if (pass == Pass::kTrain) state_.random.seed(seed);
}

StepDriver::StepDriver(Task task, std::shared_ptr<ThreadPool> threads)
    : task_(std::move(task)), pass_(Pass::kEvaluate), threads_(std::move(threads)) {}

std::unique_ptr<StepDriver> StepDriver::make_evaluator() const {
  Task now = task_;
  now.model = model();
  return std::unique_ptr<StepDriver>(new StepDriver(std::move(now), threads_));
}

void StepDriver::replace_task(Task task) {
  rollback_ = Rollback(state_);
  latest_.reset();
  state_.variables.clear();
  state_.random.seed(seed_);
  task_ = std::move(task);
}

bool StepDriver::replace_model(ModelFile edited, std::span<const TrainedWeight> changed) {
  forget_steps();
  task_.model = std::move(edited);
  if (!latest_) return true;
  bool steps_hold = true;
  for (const Weight& weight : latest_->weights) {
    const Variable& variable = latest_->plan.program.graph().variables()[weight.variable];
    const auto fresh = std::ranges::find_if(changed, [&](const TrainedWeight& one) {
      return one.places.empty() ? one.key == variable.key : one.places == weight.places;
    });
    if (fresh == changed.end()) continue;
    steps_hold = steps_hold && variable.changes;
    const auto current = state_.variables.find(variable.key);
    if (current != state_.variables.end()) current->second = fresh->value.clone();
  }
  return steps_hold;
}

void StepDriver::set_optimizer_state(const keras::OptimizerState& given) {
  forget_steps();
  for (const auto& [key, stored] : given) {
    task_.resumed[key] = stored;
    const auto current = state_.variables.find(key);
    if (current != state_.variables.end())
      current->second = stored.read().cast(current->second.dtype()).clone();
  }
}

std::shared_ptr<CompiledStep> StepDriver::compile(const Dataset& dataset, BatchSize size) {
  StepGraph step = build_valid_step(task_, pass_, dataset, size);
  if (size.samples && !size.odd) share_ = share_of(*size.samples);
  return latest_ = std::make_shared<CompiledStep>(std::move(step), state_, *threads_);
}

double StepDriver::step(Batch batch) {
  const bool trains = pass_ == Pass::kTrain;
  if (trains && !rollback_.prepare()) roll_back();
  // The step is logged only after it has run. A batch that is refused halfway has changed no
  // weight, and must not be replayed.
  batch.step->frame.run(batch.tensors());
  const double loss = batch.step->series.front().value(state_);
  if (trains) rollback_.record(std::move(batch), position_);
  ++position_.steps;
  ++position_.steps_in_epoch;
  if (trains && !std::isfinite(loss)) roll_back();
  return loss;
}

std::span<const MetricSeries> StepDriver::series() const {
  return latest_ ? latest_->series : std::span<const MetricSeries>();
}

Figures StepDriver::figures() const {
  Figures figures;
  for (const MetricSeries& each : series()) figures.push_back(each.figure(state_));
  return figures;
}

void StepDriver::begin_training(int64_t epochs_done) {
  forget_steps();
  position_ = {.epoch = epochs_done};
}

void StepDriver::begin_epoch() {
  ++position_.epoch;
  position_.steps_in_epoch = 0;
  reset_figures();
}

void StepDriver::reset_figures() {
  clear_variables([](std::string_view key) { return key.starts_with(kAccumulatorPrefix); });
}

void StepDriver::set_seed(uint64_t seed) {
  forget_steps();
  state_.random.seed(seed_ = seed);
}

void StepDriver::pool_statistics() {
  if (!share_) return;
  const double part = share_->is_idle ? 0 : 1.0 * share_->count / share_->batch;
  edit([part, step = latest_](State& state) {
    for (const Weight& weight : step->weights) {
      const Variable& variable = step->plan.program.graph().variables()[weight.variable];
      if (weight.is_trained || !variable.changes || !is_float(variable.initial.dtype())) continue;
      Tensor& own = state.variables[variable.key];
      Tensor mean = own.cast(DType::kFloat64).clone();
      for (double& number : mean.mutable_values<double>()) number *= part;
      Ranks::world().sum(mean);
      own = mean.cast(own.dtype());
    }
  });
}

void StepDriver::reset_states() { clear_variables(keras::is_recurrent_state); }

void StepDriver::finish_training() {
  begin_training();
  if (latest_) adopt_averages(latest_->plan.program, latest_->weights, state_);
}

std::optional<double> StepDriver::learning_rate() const {
  if (pass_ != Pass::kTrain) return std::nullopt;
  const keras::Optimizer optimizer(task_.compilation.optimizer,
                                   task_.compilation.release.generation());
  return optimizer.has_schedule() ? std::nullopt : std::optional(optimizer.rate().as_number());
}

std::optional<double> StepDriver::learning_rate_in_use() const {
  const auto found = state_.variables.find(keras::kRateKey);
  return found == state_.variables.end() ? learning_rate() : load<double>(found->second);
}

void StepDriver::set_learning_rate(double rate) {
  if (!learning_rate()) fail(Code::kUsage, "there is no constant learning rate to replace");
  if (!(rate >= 0)) fail(Code::kUsage, "the learning rate cannot be {}", rate);
  task_.compilation.optimizer = keras::with_learning_rate(task_.compilation.optimizer, rate);
  edit([rate](State& state) {
    const auto found = state.variables.find(keras::kRateKey);
    if (found != state.variables.end()) found->second = make_scalar(found->second.dtype(), rate);
  });
}

void StepDriver::check_weights() {
  if (rollback_.is_non_finite()) roll_back();
}

void StepDriver::forget_steps() {
  check_weights();
  rollback_.forget();
}

void StepDriver::abandon() {
  if (!is_finite(state_)) rollback_.restore();
  rollback_.forget();
}

void StepDriver::restore(Snapshot snapshot) {
  rollback_.forget();
  // The frames point at the entries of this map, so only their values may be replaced.
  for (auto& [key, tensor] : snapshot.variables) state_.variables[key] = std::move(tensor);
  task_.compilation.optimizer = std::move(snapshot.optimizer);
}

ModelFile StepDriver::model() const {
  if (pass_ != Pass::kTrain || !latest_) return task_.model;
  return trained_model(task_, latest_->plan.program, latest_->weights, state_);
}

ModelFile StepDriver::compiled_model() const {
  if (pass_ != Pass::kTrain || latest_) return model();
  ModelFile compiled = task_.model;
  if (auto* layers = compiled.as<keras::Document>()) store_objective(*layers, task_, state_);
  return compiled;
}

void StepDriver::edit(Edit change) {
  change(state_);
  if (pass_ == Pass::kTrain) rollback_.record(std::move(change));
}

void StepDriver::clear_variables(bool (*is_chosen)(std::string_view key)) {
  edit([is_chosen](State& state) {
    for (auto& [key, tensor] : state.variables) {
      if (is_chosen(key)) tensor = Tensor(tensor.dtype(), tensor.extents());
    }
  });
}

void StepDriver::roll_back() {
  Finding finding = rollback_.roll_back();
  position_ = {};
  // The weights are rolled back, but the learning rate stays as it was last set.
  if (const std::optional<double> rate = learning_rate()) set_learning_rate(*rate);
  throw Divergence(std::move(finding));
}

}  // namespace trueshape::train
