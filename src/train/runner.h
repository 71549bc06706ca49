#pragma once

#include "train/batches.h"
#include "train/divergence.h"

namespace trueshape::train {

// Runs the steps of a task over a split, epoch after epoch. All of its arguments must outlive it.
// With several ranks, each runs its part of every batch, and all get the same figures and weights.
class Runner final : public Steps {
 public:
  // With a `seed`, each epoch has the samples in another order. Throws if a step cannot be built
  // for one of the sizes of batch.
  Runner(const Task& task, Pass pass, Split split, int64_t batch_size, std::optional<uint64_t> seed,
         ThreadPool& threads);
  Runner(const Runner&) = delete;
  Runner& operator=(const Runner&) = delete;
  ~Runner() override;

  // In each epoch.
  int64_t steps() const { return (split_.count + batch_size_ - 1) / batch_size_; }
  // In the epoch, once the step at `position` has run.
  int64_t samples_after(int64_t position) const;

  // Positions count on through the epochs. The first step of each clears the tallies.
  void run(int64_t position, const StepObserver* observer) override;
  std::string name_of_step(int64_t position) const override;

  // Each rank has the statistics of its own samples, such as batch norm's. This averages them.
  void pool_statistics();

  // Over the epoch so far. The loss allocates nothing.
  double loss() const override;
  Figures figures() const;

  const std::vector<Series>& series() const { return series_; }
  const std::vector<Weight>& weights() const { return weights_; }
  // What the step at `position` runs.
  const Program& program_at(int64_t position) const override;
  State& state() override { return state_; }
  const State& state() const { return state_; }

 private:
  struct Sized;

  std::unique_ptr<Sized> prepare(const Task& task, Pass pass, int64_t size);
  Sized& sized_at(int64_t position) const;

  Split split_;
  int64_t batch_size_;
  std::optional<uint64_t> seed_;
  ThreadPool& threads_;
  State state_;
  std::vector<Series> series_;
  std::vector<Weight> weights_;
  std::unique_ptr<Sized> full_;
  std::unique_ptr<Sized> last_;  // null unless the last batch is shorter
  std::vector<int64_t> order_;
  int64_t ordered_epoch_ = -1;
};

// Throws what a Runner would, at a small part of its cost.
void require_steps(const Task& task, Pass pass, Split split, int64_t batch_size);

// The figures of one pass over `split`, or none if `should_stop`, which is asked before each step,
// has returned true.
Figures evaluate(const Task& task, Split split, int64_t batch_size, ThreadPool& threads,
                 const std::function<bool()>& should_stop = {});

}  // namespace trueshape::train
