#pragma once

#include "train/step.h"

namespace trueshape::train {

// A finding for each reason why trainable weights get no gradient. The findings are errors if no
// weight gets a gradient, and warnings otherwise.
std::vector<Finding> explain_missing_gradients(const StepGraph& step);

}  // namespace trueshape::train
