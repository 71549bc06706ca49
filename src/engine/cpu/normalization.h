#pragma once

#include "engine/cpu/reduction.h"
#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// Along the last axis, on the calling thread. The output may be the input.
void softmax_rows(const float* input, int64_t rows, int64_t length, bool logarithm, float* output);

// The same on all threads.
void softmax(Workspace& workspace, const float* input, int64_t rows, int64_t length, bool logarithm,
             float* output);

// (x - mean) / sqrt(variance + epsilon) * scale + offset, along the last axis.
struct LayerNorm {
  int64_t length = 0;
  float epsilon = 0;
  const float* scale = nullptr;   // optional
  const float* offset = nullptr;  // optional
};
void normalize(Workspace& workspace, const LayerNorm& norm, const float* input, int64_t rows,
               float* output);

}  // namespace trueshape::cpu
