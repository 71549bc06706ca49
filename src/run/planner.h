#pragma once

#include <functional>
#include <list>

#include "engine/runtime/executable.h"
#include "run/batches.h"
#include "trueshape/predictor.h"

namespace trueshape {

// Checks data against a model, and has a plan compiled for each batch of it. It keeps the latest
// few. Several threads may call it at once.
class Planner {
 public:
  using Compiler = std::function<Plan(Program, ThreadPool&)>;

  // Each plan holds its own packed weights, so few are kept.
  static constexpr size_t kPlansKept = 4;

  struct Job {
    Batch batch;
    std::shared_ptr<Executable> executable;
  };

  // The model must outlive the planner.
  Planner(const ModelFile& model, Options options, std::optional<int> threads, Compiler compiler);

  // There are none unless the verdict that `report` gets is ok.
  std::vector<Job> prepare(std::span<const Data> inputs, std::optional<int64_t> batch_size,
                           Report& report);

  // Runs `work`, and makes whatever Error it throws a part of the prediction.
  void attempt(Prediction& prediction, FunctionRef<void()> work) const;

 private:
  struct Compiled {
    std::vector<ReportedShape> shapes;
    Report report;
    std::shared_ptr<Executable> executable;  // null unless the verdict is ok
  };

  Compiled compile_for(const Batch& batch);

  const ModelFile& model_;
  Options options_;
  Compiler compiler_;
  ThreadPool threads_;
  State state_;
  std::mutex mutex_;  // for all that follows
  std::optional<checking::BoundModel> bound_model_;
  std::vector<std::string> names_;
  std::list<Compiled> compiled_;  // the last used first
};

// Gives the prediction its outputs, from those that each job gave.
void join_results(std::span<const Planner::Job> jobs, std::span<const std::vector<Tensor>> results,
                  Prediction& prediction);

}  // namespace trueshape
