#pragma once

#include <cstdint>

#include "engine/cpu/view.h"

namespace trueshape::cpu {

// Copies a matrix of any strides, a transposed one included, on the calling thread. `scales`,
// unless null, holds a factor for each column.
void copy_rows(View source, int64_t rows, int64_t columns, const float* scales, float* to,
               int64_t to_stride);

}  // namespace trueshape::cpu
