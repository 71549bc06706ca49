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
  // How it was loaded and compiled, with the weights of one moment.
  struct Snapshot {
    Model model;
    Options options;
    Objective objective;
    FitOptions fit;  // the seed and the threads
  };

  explicit LiveModel(Snapshot snapshot) : now_(std::move(snapshot)) {}

  Snapshot snapshot();
  // With no `outputs`, for those that it was loaded with.
  std::shared_ptr<Predictor> predictor(const std::vector<std::string>& outputs);
  std::shared_ptr<GpuPredictor> gpu_predictor(const std::vector<std::string>& outputs,
                                              const std::optional<webgpu::Limits>& limits);
  // Holds what makes a prediction while the GPU is at work on it, and returns what it held before.
  std::shared_ptr<GpuPredictor> exchange_waiting(std::shared_ptr<GpuPredictor> predictor);
  // Recurrent layers that are stateful start anew.
  void reset_states();

  // The optimizer starts anew, unless the objective leaves it as it was saved.
  void compile(Objective objective);
  // From now on it only evaluates. It is for a copy, since it forgets any training under way.
  void begin_evaluation();
  // These four are those of a Trainer.
  Report check(const Samples& samples, train::Pass pass, std::optional<int64_t> batch_size);
  void begin_epochs(train::EpochRules rules);
  Trainer::PendingStage advance(bool stop);
  Assessment step(const Samples& batch, const std::map<int64_t, double>& class_weights);
  // Sets it, if one is given, and returns it.
  std::optional<double> learning_rate(std::optional<double> wanted);

  // Whether the report has a finding that this has not been asked about before.
  bool has_new_finding(const Report& report);

 private:
  // These need the mutex.
  Options options_for(const std::vector<std::string>& outputs) const;
  void forget_plans();
  Trainer& trainer();
  void sync_weights();

  std::mutex mutex_;
  Snapshot now_;
  bool has_stale_weights_ = false;  // whether the trainer has newer weights
  std::optional<Trainer> trainer_;
  std::map<std::vector<std::string>, std::shared_ptr<Predictor>> predictors_;
  std::map<std::vector<std::string>, std::shared_ptr<GpuPredictor>> gpu_predictors_;
  std::optional<webgpu::Limits> limits_;  // of those
  std::shared_ptr<GpuPredictor> waiting_;
  std::set<std::pair<Code, std::string>> told_;
};

}  // namespace trueshape::bindings
