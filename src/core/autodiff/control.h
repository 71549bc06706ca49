// The gradients of the nodes that hold blocks.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::autodiff {

// One gradient, or null, for each of `wanted`: distinct inputs of `node` and values that its
// blocks capture.
Values control_gradient(Node& node, Inputs output_gradients, Inputs wanted);

}  // namespace trueshape::autodiff
