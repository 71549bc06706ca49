#pragma once

#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// Measures the floating-point operations per second of all threads together, on products that never
// leave the cache. Measuring takes a few milliseconds.
double measure_peak_flops(Workspace& workspace);

}  // namespace trueshape::cpu
