#pragma once

#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// Numbers from [0, 1). Each is a hash of the key and its position, so they are the same on any
// processor and any number of threads. The first has the position `first`.
void draw_uniform(Workspace& workspace, uint64_t key, int64_t count, float* output,
                  int64_t first = 0);

}  // namespace trueshape::cpu
