// The backward passes of layer normalisation and pooling.
#pragma once

#include "engine/cpu/normalization.h"
#include "engine/cpu/reduction.h"
#include "engine/cpu/window.h"

namespace trueshape::cpu {

// For a norm without scale or offset. `dx` may be `dy`.
void layer_norm_gradient(Workspace& workspace, const LayerNorm& norm, int64_t rows, const float* x,
                         const float* dy, float* dx);

struct PoolGradient {
  Reduction reduction = Reduction::kMax;  // or kMean
  Window window;
  int64_t channels = 0;
  const float* x = nullptr;
  const float* dy = nullptr;
};

// If several elements of a window tie for the maximum, the first gets the whole gradient.
void pool_gradient(Workspace& workspace, const PoolGradient& pool, float* dx);

}  // namespace trueshape::cpu
