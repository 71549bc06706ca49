// How random layers are joined: in chains, in branches, and in the blocks that real models repeat.
#pragma once

#include "engine/passes/random_models/draft.h"

namespace trueshape::random_models {

// Adds `count` layers or blocks after `x`, often the same kind twice in a row.
Flow grow(Draft& draft, Flow x, int64_t count);

// A 3x3 convolution, or two with a shortcut around them. `x` must be an image.
Flow residual_convolutions(Draft& draft, const Flow& x);

}  // namespace trueshape::random_models
