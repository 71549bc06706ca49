#pragma once

#include <functional>

#include "train/divergence.h"
#include "train/step.h"

namespace trueshape::train {

// A training step for batches of one shape.
struct CompiledStep {
  CompiledStep(StepGraph step, State& state, ThreadPool& threads);

  std::vector<Series> series;
  std::vector<Weight> weights;
  Plan plan;
  Frame frame;
};

// Takes steps on batches that come only once, and keeps the latest of those, so that it can go back
// to good weights as a training on whole data does.
class StepLog : private Steps {
 public:
  // The state must outlive it.
  explicit StepLog(State& state) : state_(state) {}

  // Each returns a finding if the loss or the weights are no longer finite, and has then put the
  // last good weights back. A step's weights are looked at only now and then, as that takes time.
  std::optional<Finding> take_step(const std::shared_ptr<CompiledStep>& step,
                                   std::span<const Tensor> batch);
  std::optional<Finding> check_weights();

  // Changes the state between two steps.
  void edit(std::function<void(State&)> change);
  // Lets go of the batches and plans so far, and so of the way back to before now.
  std::optional<Finding> forget();
  // The next step is the first of another training.
  void restart_count() { first_ = 0; }

 private:
  struct Entry {
    std::vector<std::function<void(State&)>> edits;  // that came before it
    std::shared_ptr<CompiledStep> step;
    std::vector<Tensor> batch;
  };

  void run(int64_t position, const StepObserver* observer) override;
  const Program& program_at(int64_t position) const override;
  std::string name_of_step(int64_t position) const override;
  State& state() override { return state_; }
  double loss() const override;

  bool is_full() const;
  Finding go_back();
  void clear();

  State& state_;
  std::optional<Lifeline> lifeline_;  // from the first of the entries on
  std::vector<Entry> entries_;
  std::vector<std::function<void(State&)>> edits_;  // since the last entry
  int64_t first_ = 0;                               // the position of the first entry
  size_t batch_bytes_ = 0;
  bool has_run_ = false;
};

}  // namespace trueshape::train
