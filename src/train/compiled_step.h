#pragma once

#include "engine/runtime/frame.h"
#include "train/dataset.h"

namespace trueshape::train {

// The plan and the working memory of a step, for batches of one shape.
struct CompiledStep {
  // `state` and `threads` must outlive this object.
  CompiledStep(StepGraph step, State& state, ThreadPool& threads);

  std::vector<MetricSeries> series;  // the loss first
  std::vector<Weight> weights;
  Plan plan;
  Frame frame;
};

// The size of the batches that a step is built for.
struct BatchSize {
  // The number of samples in the whole batch, which several ranks may share. Empty if the dataset
  // is itself the batch.
  std::optional<int64_t> samples;
  // Equals `samples` if the epoch began with batches of another size, and is empty otherwise.
  std::optional<int64_t> odd;
};

// This rank's part of a batch. Empty if there are no other ranks.
std::optional<ops::BatchShard> share_of(int64_t batch_size);

// Builds this rank's part of a step, and throws the step's first fault. The earlier check may have
// missed that fault, since it used another batch size and some graphs work at only one size.
StepGraph build_valid_step(const Task& task, Pass pass, const Dataset& dataset, BatchSize size);

}  // namespace trueshape::train
