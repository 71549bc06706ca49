// The training loop.
#pragma once

#include "train/runner.h"

namespace trueshape::train {

struct Fitted {
  Training::End end = Training::End::kCompleted;
  std::vector<Figures> history;
  std::optional<ModelFile> model;
  std::vector<Finding> findings;
};

// The one that the options give, or the model, or else Keras.
int64_t batch_size_for(const Dataset& dataset, const FitOptions& options);

// Both splits have passed the check. `validation` may be empty.
Fitted fit(Task task, Split training, Split validation, const FitOptions& options,
           FunctionRef<void(const ModelFile&)> on_best);

}  // namespace trueshape::train
