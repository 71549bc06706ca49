// Losses and metrics that are the user's Python code. Keras's own wrappers are traced with them, so
// masks, sample weights and the reduction are Keras's too.
#pragma once

#include "train/objective/metrics.h"

namespace trueshape::keras {

Value traced_loss(const Spec& spec, const LabelledOutput& pair);

// The metric's state is in variables whose keys start with `state_key`.
Measurement traced_metric(const Spec& spec, const LabelledOutput& pair,
                          const std::string& state_key);

}  // namespace trueshape::keras
