// Putting what a training has learnt back into the user's document.
#pragma once

#include "train/step.h"

namespace trueshape::train {

// Stores the task's loss and optimizer, and that optimizer's state. If the document's framework
// could not load them, the document is left uncompiled.
void store_objective(keras::Document& document, const Task& task, const State& learnt);

// The task's model with the weights in `state`, the task's loss and optimizer, and that optimizer's
// state, as far as the format has a place for them. It shares the tensors of `state`.
ModelFile trained_model(const Task& task, const Program& step, std::span<const Weight> weights,
                        const State& state);

// Sets each weight to its running average, as Keras does when a training with `use_ema` ends.
void adopt_averages(const Program& step, std::span<const Weight> weights, State& state);

}  // namespace trueshape::train
