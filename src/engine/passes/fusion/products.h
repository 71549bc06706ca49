#pragma once

#include "engine/passes/fusion/fusion.h"

namespace trueshape::passes {

// Fuses the matrix products that are not dense layers with the transposes before and after them, so
// that attention never has to copy its heads.
void fuse_products(Fusion& fusion);

}  // namespace trueshape::passes
