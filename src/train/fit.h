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

// The hooks of the same names in FitOptions, but they take a ModelFile.
struct ModelHooks {
  FunctionRef<void(const ModelFile&)> on_ready;
  FunctionRef<void(const ModelFile&)> on_best;
};

// Feeds an EpochLoop, and calls the hooks. Both splits have passed the check, and `validation` may
// be empty. Errors after the first step are not thrown: the result then holds the finding and the
// last good weights.
Fitted fit(Task task, Split training, Split validation, const FitOptions& options,
           ModelHooks hooks);

// Returns the loss and the metrics of one pass over `split`.
Figures evaluate(Task task, Split split, std::optional<int64_t> batch_size);

}  // namespace trueshape::train
