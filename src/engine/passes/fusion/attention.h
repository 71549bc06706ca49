#pragma once

#include "engine/passes/fusion/fusion.h"

namespace trueshape::passes {

// Fuses a batched product, any scaling and masking of it, a softmax and a second product. The whole
// matrix of scores is never stored.
void fuse_attention(Fusion& fusion);

}  // namespace trueshape::passes
