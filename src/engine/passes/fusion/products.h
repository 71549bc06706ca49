#pragma once

#include "engine/passes/fusion/fusion.h"

namespace trueshape::compiler {

// The matrix products that are no dense layers. They read their operands through the transposes
// before them and write through the one after, so attention moves none of its heads.
void fuse_products(Fusion& fusion);

}  // namespace trueshape::compiler
