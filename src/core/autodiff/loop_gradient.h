#pragma once

#include "core/ir/graph.h"

namespace trueshape::autodiff {

// Implements control_gradient() for a Scan or a While. The gradient is a Scan in the opposite
// direction, over values that the forward loop is made to record.
Values loop_gradient(Node& node, Inputs output_gradients, Inputs wanted);

}  // namespace trueshape::autodiff
