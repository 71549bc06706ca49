#pragma once

#include "core/ir/graph.h"

namespace trueshape::autodiff {

// Adds to the current block a copy of what `block` computes, without its effects and with
// `arguments` for its parameters, since a backward pass cannot see inside a block that has ended.
// Returns a listing of the new nodes and results, for `gradients` to follow.
Block replay(Graph& graph, const Block& block, Inputs arguments);

}  // namespace trueshape::autodiff
