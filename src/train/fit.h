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

// As FitOptions has them, but for documents.
struct ModelHooks {
  FunctionRef<void(const ModelFile&)> on_ready;
  FunctionRef<void(const ModelFile&)> on_best;
};

// Both splits have passed the check. `validation` may be empty. Once a step has been taken, what
// goes wrong is no longer thrown: the result has the finding, and the last good weights.
Fitted fit(Task task, Split training, Split validation, const FitOptions& options,
           ModelHooks hooks);

}  // namespace trueshape::train
