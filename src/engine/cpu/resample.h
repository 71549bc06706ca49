#pragma once

#include <span>

#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// Along one axis, output i is the sum over j < taps of weights[i * taps + j] times the input at
// indices[i * taps + j].
struct ResampleTaps {
  int64_t input = 0;
  int64_t taps = 0;
  std::span<const int64_t> indices;
  std::span<const float> weights;

  int64_t output() const { return std::ssize(indices) / taps; }
};

// Resizes channels-last images.
void resample(Workspace& workspace, int64_t batch, const ResampleTaps& height,
              const ResampleTaps& width, int64_t channels, const float* input, float* output);

}  // namespace trueshape::cpu
