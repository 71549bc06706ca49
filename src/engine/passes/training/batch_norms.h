#pragma once

#include "core/ir/graph.h"

namespace trueshape::passes {

// Finds each Normalize over all axes but the last, with the scale, offset and ReLU after it and the
// gradients of all four. They become two passes over the image forwards and two backwards.
void fuse_batch_norms(Graph& graph);

}  // namespace trueshape::passes
