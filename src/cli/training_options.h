// The options that say what a model is to learn, which `check`, `train` and `evaluate` share.
#pragma once

#include "cli/command.h"
#include "trueshape/training.h"

namespace trueshape::cli {

constexpr Option kTrainingBatch{"--batch-size", "N", "samples at a time (the model's own, or 32)"};

// The labels, the loss and the metrics, after a command's own options.
std::vector<Option> with_label_options(std::vector<Option> own);
// Those, and the optimizer and what it is to change.
std::vector<Option> with_training_options(std::vector<Option> own);

// Whether any of those is given.
bool asks_about_training(const Arguments& arguments);

Samples samples_of(const Arguments& arguments);
Objective objective_of(const Arguments& arguments);

}  // namespace trueshape::cli
