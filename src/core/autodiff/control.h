// The gradients of the nodes that hold blocks.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::autodiff {

// Returns one gradient, or null, for each value in `wanted`. Those must be distinct, and each must
// be an input of `node` or a value that its blocks capture.
Values control_gradient(Node& node, Inputs output_gradients, Inputs wanted);

}  // namespace trueshape::autodiff
