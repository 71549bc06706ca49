// A matrix product with so few columns that vectors along them would be mostly idle, as in the last
// layer of an image-to-image model. Its vectors run along the depth instead.
#pragma once

#include "engine/cpu/gemm.h"

namespace trueshape::cpu {

constexpr int64_t kMostNarrowColumns = 4;

// Like multiply(), for a left operand whose runs are contiguous. `right` is column-major.
void multiply_narrow(const Rows& left, const float* right, int64_t columns,
                     const Epilogue& epilogue, const Region& out);

}  // namespace trueshape::cpu
