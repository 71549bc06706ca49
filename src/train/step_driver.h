#pragma once

#include "train/rollback.h"

namespace trueshape::train {

// The loss or the weights stopped being finite. The driver has rolled back to good weights.
struct Divergence : Error {
  using Error::Error;
};

// Takes the steps of every training and every evaluation, and holds the weights and the optimizer's
// state that they change. It does not know where batches come from. With several ranks, each runs
// its part of every batch, and all get the same figures and weights.
class StepDriver {
 public:
  // The weights and the optimizer at one moment. It shares its tensors until a step changes them.
  struct Snapshot {
    std::map<std::string, Tensor, std::less<>> variables;
    Json optimizer;
  };

  // Uses the task's number of threads. The seed is for dropout and noise in training.
  StepDriver(Task task, Pass pass, uint64_t seed = 0);
  StepDriver(const StepDriver&) = delete;
  StepDriver& operator=(const StepDriver&) = delete;

  // Returns a driver that evaluates the current weights on the same threads. It does not see later
  // weights, since inference folds the weights into its plans.
  std::unique_ptr<StepDriver> make_evaluator() const;
  // Starts anew on another task. Steps that were compiled before must not be taken again.
  void replace_task(Task task);

  // Goes on with an edited copy of model(), in which the weights `changed` have new values. Returns
  // false if one of those is a constant of the compiled steps, which must then be dropped.
  bool replace_model(ModelFile edited, std::span<const TrainedWeight> changed);
  // Replaces those of the optimizer's variables that `given` holds.
  void set_optimizer_state(const keras::OptimizerState& given);

  const Task& task() const { return task_; }
  Pass pass() const { return pass_; }
  ThreadPool& threads() const { return *threads_; }
  const Position& position() const { return position_; }

  // Applies to the steps that are compiled from now on.
  void set_class_weights(const std::map<int64_t, double>& weights) {
    task_.class_weights = weights;
  }
  // Throws if no step can be built for such batches.
  std::shared_ptr<CompiledStep> compile(const Dataset& dataset, BatchSize size);

  // Takes a step, and returns the mean loss of the epoch so far. In training, throws a Divergence
  // if that loss is not finite. The weights are checked only now and then, because that takes time.
  double step(Batch batch);
  // The loss and the metrics of the epoch so far. Both are empty until a step has been compiled.
  std::span<const MetricSeries> series() const;
  Figures figures() const;

  // Checks the weights, sets the epoch to `epochs_done`, and counts the steps from 0 again.
  void begin_training(int64_t epochs_done = 0);
  // Counts the epoch, and resets the loss and the metrics.
  void begin_epoch();
  void reset_figures();
  // Restarts the random numbers of dropout and noise.
  void set_seed(uint64_t seed);
  // Averages statistics such as batch norm's over the ranks, which each saw only their own samples.
  void pool_statistics();
  // Resets the states of stateful recurrent layers.
  void reset_states();
  // Checks the weights, and sets each to its running average if the optimizer keeps one.
  void finish_training();

  // The rate as the optimizer's settings state it. Empty if the optimizer follows a schedule.
  std::optional<double> learning_rate() const;
  // The same, rounded to the type that the steps compute in.
  std::optional<double> learning_rate_in_use() const;
  void set_learning_rate(double rate);

  bool has_non_finite_weights() const { return rollback_.is_non_finite(); }
  // Rolls back and throws a Divergence if the weights are not finite.
  void check_weights();
  // Checks the weights, and frees the batches and the plans that were kept for a rollback.
  void forget_steps();
  // Makes the weights finite after an error other than a Divergence, without involving other ranks.
  void abandon();

  Snapshot snapshot() const { return {state_.variables, task_.compilation.optimizer}; }
  void restore(Snapshot snapshot);
  // The task's model with the weights and the optimizer's state as they are now, unchecked.
  ModelFile model() const;
  // The same, but with the task's loss and optimizer even before the first step.
  ModelFile compiled_model() const;

 private:
  StepDriver(Task task, std::shared_ptr<ThreadPool> threads);

  void edit(Edit change);
  void clear_variables(bool (*is_chosen)(std::string_view key));
  [[noreturn]] void roll_back();

  Task task_;
  Pass pass_;
  uint64_t seed_ = 0;
  std::shared_ptr<ThreadPool> threads_;
  State state_;
  Rollback rollback_{state_};
  std::shared_ptr<CompiledStep> latest_;  // any step shows which variables and series there are
  std::optional<ops::BatchShard> share_;  // of a batch of the usual size
  Position position_;
};

}  // namespace trueshape::train
