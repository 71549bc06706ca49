#pragma once

#include "core/ir/graph.h"

namespace trueshape::autodiff {

// control_gradient() for a Scan or a While: a Scan in the opposite direction, over the values that
// the loop is made to keep.
Values loop_gradient(Node& node, Inputs output_gradients, Inputs wanted);

}  // namespace trueshape::autodiff
