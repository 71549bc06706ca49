#pragma once

#include <functional>
#include <list>

#include "engine/runtime/executable.h"
#include "run/batches.h"
#include "trueshape/predictor.h"

namespace trueshape {

// Checks data against a model, and compiles a plan for each batch of it. It caches the latest few
// plans. Several threads may call it at once.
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

  // Checks the inputs, fills in `report`, and returns a job for each batch if the verdict is ok.
  std::vector<Job> prepare(std::span<const Data> inputs, std::optional<int64_t> batch_size,
                           Report& report);

  // Runs `work`, and adds the findings of any Error that it throws to the prediction's report.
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
  std::mutex mutex_;  // guards the members below
  std::optional<checking::BoundModel> bound_model_;
  std::vector<std::string> names_;
  std::list<Compiled> compiled_;  // most recently used first
};

// Joins the jobs' results into the prediction's outputs.
void join_results(std::span<const Planner::Job> jobs, std::span<const std::vector<Tensor>> results,
                  Prediction& prediction);

}  // namespace trueshape
