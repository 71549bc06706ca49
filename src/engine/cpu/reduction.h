// Reductions along an axis and over sliding windows.
#pragma once

#include "engine/cpu/window.h"
#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// A NaN among the elements makes any of these NaN.
enum class Reduction : uint8_t { kSum, kMean, kMax, kMin };

// A tensor seen as [outer, length, inner] around the axis that a kernel works along.
struct AroundAxis {
  int64_t outer = 1;
  int64_t length = 1;
  int64_t inner = 1;
};

void reduce(Workspace& workspace, Reduction reduction, const AroundAxis& shape, const float* input,
            float* output);

// Pools by kMax, which here ignores NaN, or by kMean. Padding is left out, even from the divisor.
void pool(Workspace& workspace, Reduction reduction, const Window& window, int64_t channels,
          const float* input, float* output);

}  // namespace trueshape::cpu
