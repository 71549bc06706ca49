#include "bindings/live_model.h"

#include <algorithm>

namespace trueshape::bindings {
namespace {

// Each predictor has its own threads and packed weights, so few are kept.
constexpr size_t kPredictorsKept = 8;

}  // namespace

Trainer& LiveModel::trainer() {
  if (!trainer_)
    trainer_.emplace(now_.model, train::Pass::kTrain, now_.objective, now_.fit, now_.options);
  return *trainer_;
}

Options LiveModel::options_for(const std::vector<std::string>& outputs) const {
  Options options = now_.options;
  if (!outputs.empty()) options.outputs = outputs;
  return options;
}

void LiveModel::forget_plans() {
  predictors_.clear();
  gpu_predictors_.clear();
}

void LiveModel::sync_weights() {
  if (!has_stale_weights_) return;
  now_.model = trainer_->model();
  // A copy of this model resumes the stored optimizer, where one that is named would start anew.
  if (has_stepped_ && is_compiled(now_.model)) now_.objective.optimizer.clear();
  forget_plans();
  has_stale_weights_ = false;
}

LiveModel::Snapshot LiveModel::snapshot() {
  const std::scoped_lock lock(mutex_);
  sync_weights();
  return now_;
}

LiveModel::Snapshot LiveModel::snapshot_to_save() {
  const std::scoped_lock lock(mutex_);
  sync_weights();
  Snapshot saved = now_;
  const Objective& chosen = now_.objective;
  if (!chosen.loss.empty() || !chosen.loss_weights.empty() || !chosen.optimizer.empty() ||
      chosen.learning_rate) {
    saved.model = trainer().compiled_model();
  }
  return saved;
}

Model LiveModel::with_optimizer() {
  const std::scoped_lock lock(mutex_);
  return trainer().compiled_model();
}

void LiveModel::edit(FunctionRef<EditedModel(const Snapshot&)> change) {
  const std::scoped_lock lock(mutex_);
  sync_weights();
  const EditedModel edited = change(now_);
  if (trainer_) trainer_->adopt(edited);
  now_.model = edited.model;
  forget_plans();
}

std::shared_ptr<Predictor> LiveModel::predictor(const std::vector<std::string>& outputs) {
  const std::scoped_lock lock(mutex_);
  sync_weights();
  if (const auto known = predictors_.find(outputs); known != predictors_.end())
    return known->second;
  if (predictors_.size() == kPredictorsKept) predictors_.clear();
  return predictors_[outputs] =
             std::make_shared<Predictor>(now_.model, options_for(outputs), now_.fit.threads);
}

std::shared_ptr<GpuPredictor> LiveModel::gpu_predictor(
    const std::vector<std::string>& outputs, const std::optional<webgpu::Limits>& limits) {
  const std::scoped_lock lock(mutex_);
  sync_weights();
  if (std::exchange(limits_, limits) != limits) gpu_predictors_.clear();
  if (const auto known = gpu_predictors_.find(outputs); known != gpu_predictors_.end())
    return known->second;
  if (gpu_predictors_.size() == kPredictorsKept) gpu_predictors_.clear();
  return gpu_predictors_[outputs] = std::make_shared<GpuPredictor>(now_.model, options_for(outputs),
                                                                   now_.fit.threads, limits);
}

std::shared_ptr<GpuPredictor> LiveModel::exchange_waiting(std::shared_ptr<GpuPredictor> predictor) {
  const std::scoped_lock lock(mutex_);
  return std::exchange(waiting_, std::move(predictor));
}

void LiveModel::reset_states() {
  const std::scoped_lock lock(mutex_);
  if (trainer_) trainer_->driver().reset_states();
  forget_plans();
}

void LiveModel::compile(Objective objective) {
  const std::scoped_lock lock(mutex_);
  sync_weights();
  if (trainer_) {
    trainer_->compile(now_.model, objective);
  } else {
    trainer_.emplace(now_.model, train::Pass::kTrain, objective, now_.fit, now_.options);
  }
  // `classes` has replaced the last layer in the trainer's model. That model is adopted at the next
  // sync, and `classes` is cleared so that the layer is not replaced again.
  has_stale_weights_ = std::exchange(objective.classes, std::nullopt).has_value();
  has_stepped_ = false;
  now_.objective = std::move(objective);
}

void LiveModel::begin_evaluation() {
  const std::scoped_lock lock(mutex_);
  sync_weights();
  trainer_.emplace(now_.model, train::Pass::kEvaluate, now_.objective, now_.fit, now_.options);
}

Report LiveModel::check(const Samples& samples, train::Pass pass,
                        std::optional<int64_t> batch_size) {
  const std::scoped_lock lock(mutex_);
  return trainer().check(samples, pass, batch_size);
}

std::vector<std::string> LiveModel::figure_names(const Samples& batch) {
  const std::scoped_lock lock(mutex_);
  return trainer().figure_names(batch);
}

void LiveModel::begin_batch() {
  const std::scoped_lock lock(mutex_);
  trainer().begin_batch();
}

void LiveModel::begin_epochs(train::EpochRules rules) {
  const std::scoped_lock lock(mutex_);
  trainer().begin_epochs(std::move(rules));
}

Trainer::NextPhase LiveModel::advance(bool stop) {
  const std::scoped_lock lock(mutex_);
  Trainer::NextPhase next = trainer().advance(stop);
  has_stale_weights_ |= next.phase == train::Phase::kFinished;
  return next;
}

Assessment LiveModel::step(const Samples& batch, const std::map<int64_t, double>& class_weights) {
  const std::scoped_lock lock(mutex_);
  has_stale_weights_ = trainer().driver().pass() == train::Pass::kTrain;
  Assessment assessment = trainer().step(batch, class_weights);
  has_stepped_ |= !assessment.figures.empty();
  return assessment;
}

std::optional<double> LiveModel::learning_rate(std::optional<double> wanted) {
  const std::scoped_lock lock(mutex_);
  if (wanted) {
    trainer().driver().set_learning_rate(*wanted);
    now_.objective.learning_rate = wanted;
  }
  return trainer().driver().learning_rate();
}

bool LiveModel::has_new_finding(const Report& report) {
  if (report.findings.empty()) return false;
  const std::scoped_lock lock(mutex_);
  const size_t earlier = told_.size();
  for (const Finding& finding : report.findings) told_.emplace(finding.code, finding.cause);
  return told_.size() > earlier;
}

}  // namespace trueshape::bindings
