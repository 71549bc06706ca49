// Batch normalisation in training, which uses the statistics of a [pixels, channels] matrix.
#pragma once

#include <limits>

#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// clamp((x - mean) / sqrt(variance + epsilon) * scale + offset). The backward pass works all of
// that out again from x, so nothing else is kept for it.
struct BatchNorm {
  int64_t rows = 0;
  int64_t channels = 0;
  float epsilon = 0;
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  const float* x = nullptr;
  const float* moments = nullptr;  // the means, and then the variances
  const float* scale = nullptr;    // optional
  const float* offset = nullptr;   // optional
};

// Computes the means and the variances. Only the sizes and `x` of `norm` need to be set.
void batch_moments(Workspace& workspace, const BatchNorm& norm, float* moments);

// The output may be x.
void batch_norm(Workspace& workspace, const BatchNorm& norm, float* output);

// Writes the gradient of the offset, and then that of the scale. Elements at or beyond the clamp's
// bounds contribute nothing.
void batch_norm_weight_gradients(Workspace& workspace, const BatchNorm& norm, const float* dy,
                                 float* gradients);

// `dx` may be `dy`.
void batch_norm_input_gradient(Workspace& workspace, const BatchNorm& norm, const float* dy,
                               const float* weight_gradients, float* dx);

}  // namespace trueshape::cpu
