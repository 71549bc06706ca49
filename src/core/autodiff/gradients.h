// Reverse-mode differentiation. The backward pass is more nodes of the same graph, so it is
// checked, compiled and run like the forward one.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::autodiff {

// Adds to the current block the gradient of each of `sources`, given those of `outputs` (null for
// none) and following the nodes of `forward`, whose values must be visible from the current block.
// Each result has its source's type, or is null if no gradient reaches it. An op without a gradient
// becomes a fault of the graph, under the name of the layer or node that it came from.
Values gradients(const Block& forward, Inputs outputs, Inputs output_gradients, Inputs sources);

bool can_carry_gradient(Value value);
// These two work on lists as well as on tensors.
Value add_gradients(Value a, Value b);
Value zero_gradient(Value x);

// Returns the node's inputs, followed by the outer values that its blocks use.
Values operands_of(const Node& node);
// The values from outside that `block` uses, each once.
Values captures(const Block& block);

}  // namespace trueshape::autodiff
