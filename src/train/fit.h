// Training and evaluating on samples that are all known beforehand.
#pragma once

#include "train/batches.h"

namespace trueshape::train {

struct Fitted {
  Training::End end = Training::End::kCompleted;
  std::vector<Figures> history;
  ModelFile model;
  std::vector<Finding> findings;
};

// As FitOptions has them, but for documents.
struct ModelHooks {
  FunctionRef<void(const ModelFile&)> on_ready;
  FunctionRef<void(const ModelFile&)> on_best;
};

// Feeds an EpochLoop, and calls the hooks. Both splits have passed the check, and `validation` may
// be empty. Once a step has been taken, what goes wrong is no longer thrown: the result has the
// finding, and the last good weights.
Fitted fit(Task task, Split training, Split validation, const FitOptions& options,
           ModelHooks hooks);

// The figures of one pass over `split`.
Figures evaluate(Task task, Split split, std::optional<int64_t> batch_size);

}  // namespace trueshape::train
