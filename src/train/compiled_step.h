#pragma once

#include "engine/runtime/frame.h"
#include "train/dataset.h"

namespace trueshape::train {

// The plan and the working memory of a step, for batches of one shape.
struct CompiledStep {
  // The state and the threads must outlive it.
  CompiledStep(StepGraph step, State& state, ThreadPool& threads);

  std::vector<MetricSeries> series;  // the loss first
  std::vector<Weight> weights;
  Plan plan;
  Frame frame;
};

// The batches that a step is built for.
struct BatchSize {
  // In the whole batch, which several ranks may share. Empty if the dataset is itself the batch.
  std::optional<int64_t> samples;
  // The number of samples again, if the epoch began with batches of another size.
  std::optional<int64_t> odd;
};

// This rank's part of a batch. Empty if there are no other ranks.
std::optional<ops::BatchShard> share_of(int64_t batch_size);

// Builds this rank's part of a step, and throws its first fault. The check may have missed that
// fault, since it was made at another size and a graph may be built for only one.
StepGraph build_valid_step(const Task& task, Pass pass, const Dataset& dataset, BatchSize size);

}  // namespace trueshape::train
