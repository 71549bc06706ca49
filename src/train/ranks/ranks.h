#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "core/base/function_ref.h"
#include "trueshape/finding.h"
#include "trueshape/tensor.h"

namespace trueshape {

// The processes that mpirun has started to train one model. Before join(), a process is the only
// rank. All ranks must make the same calls in the same order, each from one thread at a time.
class Ranks {
 public:
  // A setting that must be the same on all ranks: {"the batch size", "32"}.
  struct Setting {
    std::string subject;
    std::string value;
  };

  static Ranks& world();

  // Does nothing unless Open MPI's mpirun has started several ranks.
  void join();

  int index() const { return index_; }
  int count() const { return count_; }
  // How many of the machine's cores this rank should use.
  int cores() const;

  // Leaves every rank with the sum of all ranks' float32 or float64 numbers.
  void sum(Tensor& numbers);
  // Starts sum() on another thread. Do not touch the numbers until await_sums() has returned.
  void start_sum(std::shared_ptr<Tensor> numbers);
  void await_sums();

  bool any(bool holds);
  // The finding of the lowest rank that has one. Unless that is rank 0, the message names the rank.
  std::optional<Finding> first_finding(const std::optional<Finding>& own);
  // If `work` throws an Error on any rank, this throws it on all, so that none is left waiting.
  void fail_together(FunctionRef<void()> work);
  // Call this once all ranks know that training is over. Each may then leave with its own fault.
  void mark_training_over() {
    if (mpi_thread_) stage_ = Stage::kTrainingOver;
  }

  // Waits until each rank is ready to train or has left. Throws if any has left, or has settings
  // that differ from rank 0's.
  void synchronize_start(std::span<const Setting> terms);
  // Ends this rank's work, because it has finished or because of `fault`. Returns false if the
  // other ranks are still training and so cannot be told. The process must then exit, which makes
  // mpirun end the others.
  bool leave(const std::optional<Finding>& fault);
  // Waits until all ranks have left.
  void finalize();

 private:
  class MpiThread;

  Ranks() = default;

  std::optional<Finding> first_difference(std::span<const Setting> terms);

  int index_ = 0;
  int count_ = 1;
  int local_rank_count_ = 1;  // the ranks on this machine, this one included
  enum class Stage : uint8_t { kPreparing, kTraining, kTrainingOver } stage_ = Stage::kPreparing;
  // Never destroyed: when a rank fails, its thread may be waiting for the others.
  MpiThread* mpi_thread_ = nullptr;
};

}  // namespace trueshape
