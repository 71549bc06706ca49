#pragma once

#include <mutex>
#include <set>

#include "api/gpu_predictor.h"
#include "api/trainer.h"
#include "trueshape/predictor.h"

namespace trueshape::bindings {

// A model that training changes in place, with the plans that have been compiled for it. Any thread
// may use it.
class LiveModel {
 public:
  // The model with its weights at one moment, and the settings it was loaded and compiled with.
  struct Snapshot {
    Model model;
    Options options;
    Objective objective;
    FitOptions fit;  // the seed and the threads
  };

  explicit LiveModel(Snapshot snapshot) : now_(std::move(snapshot)) {}

  Snapshot snapshot();
  // The same, but its model has the loss and the optimizer of the latest `compile` even if no step
  // has used them.
  Snapshot snapshot_to_save();
  // The model with the optimizer that a step would use, and with that optimizer's present state.
  Model with_optimizer();
  // Replaces the model with what `change` makes of it. A training goes on from the result.
  void edit(FunctionRef<EditedModel(const Snapshot&)> change);
  // If `outputs` is empty, these two use the outputs that the model was loaded with.
  std::shared_ptr<Predictor> predictor(const std::vector<std::string>& outputs);
  std::shared_ptr<GpuPredictor> gpu_predictor(const std::vector<std::string>& outputs,
                                              const std::optional<webgpu::Limits>& limits);
  // Stores the predictor that is waiting for the GPU, and returns the one that was stored before.
  std::shared_ptr<GpuPredictor> exchange_waiting(std::shared_ptr<GpuPredictor> predictor);
  // Resets the states of stateful recurrent layers.
  void reset_states();

  // The optimizer starts anew, unless the objective leaves it as it was saved.
  void compile(Objective objective);
  // From now on the model only evaluates. Call this on a copy, as it drops any ongoing training.
  void begin_evaluation();
  // These forward to the Trainer.
  std::vector<std::string> figure_names(const Samples& batch);
  void begin_batch();
  Report check(const Samples& samples, train::Pass pass, std::optional<int64_t> batch_size);
  void begin_epochs(train::EpochRules rules);
  Trainer::NextPhase advance(bool stop);
  Assessment step(const Samples& batch, const std::map<int64_t, double>& class_weights);
  // Sets the learning rate if `wanted` is given, and returns the current rate.
  std::optional<double> learning_rate(std::optional<double> wanted);

  // Whether the report has a finding that no earlier call of this method has seen.
  bool has_new_finding(const Report& report);

 private:
  // The caller of these must hold the mutex.
  Options options_for(const std::vector<std::string>& outputs) const;
  void forget_plans();
  Trainer& trainer();
  void sync_weights();

  std::mutex mutex_;
  Snapshot now_;
  bool has_stale_weights_ = false;  // whether the trainer has newer weights
  bool has_stepped_ = false;        // since the latest `compile`
  std::optional<Trainer> trainer_;
  std::map<std::vector<std::string>, std::shared_ptr<Predictor>> predictors_;
  std::map<std::vector<std::string>, std::shared_ptr<GpuPredictor>> gpu_predictors_;
  std::optional<webgpu::Limits> limits_;  // those that `gpu_predictors_` were made for
  std::shared_ptr<GpuPredictor> waiting_;
  std::set<std::pair<Code, std::string>> told_;
};

}  // namespace trueshape::bindings
