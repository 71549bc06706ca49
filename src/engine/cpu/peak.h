#pragma once

#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// The arithmetic operations a second of all the threads, on products that never leave the cache.
// Measuring takes a few milliseconds.
double measure_peak_flops(Workspace& workspace);

}  // namespace trueshape::cpu
