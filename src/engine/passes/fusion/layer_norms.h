#pragma once

#include "engine/passes/fusion/fusion.h"

namespace trueshape::passes {

// Fuses each normalisation over the last axes with the scale and the offset that follow it.
void fuse_layer_norms(Fusion& fusion);

}  // namespace trueshape::passes
