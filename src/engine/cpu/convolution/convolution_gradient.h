// The backward passes of convolutions. The input gradient of an ordinary convolution is in
// transposed_convolution.h.
#pragma once

#include "engine/cpu/convolution/convolution.h"

namespace trueshape::cpu {

// The operands of a filter's gradient: the convolution's input and the gradient of its output.
struct FilterGradient {
  Convolution convolution;
  const float* input = nullptr;
  const float* output_gradient = nullptr;
};

// These write the gradient in the filter's unpacked layout. The direct one needs
// Patches::can_describe().
void direct_filter_gradient(Workspace& workspace, const FilterGradient& operands, float* filter);
// For the convolutions that winograd_tile_for() accepts.
void winograd_filter_gradient(Workspace& workspace, const FilterGradient& operands, float* filter);

// For a planar convolution with one output for each channel.
void depthwise_filter_gradient(Workspace& workspace, const FilterGradient& operands, float* filter);
void depthwise_input_gradient(Workspace& workspace, const Convolution& convolution,
                              const float* filter, const float* output_gradient, float* input);

}  // namespace trueshape::cpu
