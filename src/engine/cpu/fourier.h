#pragma once

#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

struct FourierTransform {
  int64_t length = 0;
  bool is_inverse = false;  // which also divides by the length
  // Whether the signal is real. Its spectrum then has only length / 2 + 1 bins.
  bool is_real = false;
};

// Transforms each row, in O(n log n) for every length. A complex number is two floats.
void fourier(Workspace& workspace, const FourierTransform& transform, int64_t rows,
             const float* input, float* output);

}  // namespace trueshape::cpu
