// Changing the tree that describes a model: Keras's JSON, or a protobuf in its JSON spelling.
#pragma once

#include <random>

#include "io/containers/json.h"

namespace trueshape::fuzz {

using Random = std::minstd_rand;

// Changes a few numbers, names, types, ops or edges, or grafts on a part of `donor`.
void mutate_tree(Json& tree, Json donor, Random& random);

}  // namespace trueshape::fuzz
