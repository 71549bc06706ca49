#pragma once

#include "train/step.h"

namespace trueshape::train {

// A finding for each reason why trained weights get no gradient. They are errors if none gets one.
std::vector<Finding> explain_missing_gradients(const StepGraph& step);

}  // namespace trueshape::train
