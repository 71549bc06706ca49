// The options that say what a model is to learn, which `check`, `train` and `evaluate` share.
#pragma once

#include "cli/command.h"
#include "trueshape/training.h"

namespace trueshape::cli {

constexpr Option kTrainingBatch{"--batch-size", "N", "samples at a time (the model's own, or 32)"};

// Appends the options for the labels, the loss and the metrics to a command's own options.
std::vector<Option> with_label_options(std::vector<Option> own);
// Appends the label options, and those for the optimizer and for which weights it trains.
std::vector<Option> with_training_options(std::vector<Option> own);

// Whether the arguments have a training option, or a folder of labelled images as an input.
bool asks_about_training(const Arguments& arguments);

Samples samples_of(const Arguments& arguments);
Objective objective_of(const Arguments& arguments);

}  // namespace trueshape::cli
