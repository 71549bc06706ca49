// Freezing turns variables into ordinary constants. This finds the weights again by how they are
// used.
#pragma once

#include <unordered_map>

#include "frontends/tensorflow/flat_graph.h"

namespace trueshape::tensorflow {

// For each constant that is a weight, by vertex, whether it is trainable.
using WeightRoles = std::unordered_map<int, bool>;

// Kernels, biases, embeddings and scales are trainable; batch norm's statistics are not.
WeightRoles find_frozen_weights(Library& library, const FlatGraph& graph);

}  // namespace trueshape::tensorflow
