#pragma once

#include "engine/passes/fusion/fusion.h"

namespace trueshape::compiler {

// A batched product, any scaling and masking of it, a softmax and a second product. The scores
// never exist as a whole.
void fuse_attention(Fusion& fusion);

}  // namespace trueshape::compiler
