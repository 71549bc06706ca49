// The transpose of a convolution, which is also its gradient with respect to the input.
//
// Outputs that share a remainder modulo the stride use the same taps. Each such phase is an
// ordinary convolution with a smaller filter, so nothing is multiplied by inserted zeros.
#pragma once

#include "engine/cpu/convolution/convolution.h"

namespace trueshape::cpu {

// These functions take the forward convolution, which must have one group. They read a tensor
// shaped like its output and write one shaped like its input. The filter is [depth, height, width,
// inputs, outputs].

bool can_transpose(const Convolution& forward);

int64_t transposed_filter_size(const Convolution& forward);

// The packed filter depends on the strides and dilations, but on no size or padding. `scales`,
// unless null, holds a factor for each channel written.
void pack_transposed_filter(Workspace& workspace, const Convolution& forward, const float* filter,
                            const float* scales, float* packed);

// The epilogue's operands may differ from channel to channel, but not from pixel to pixel.
void convolve_transposed(Workspace& workspace, const Convolution& forward, const Image& input,
                         const float* packed, const Epilogue& epilogue, float* output);

}  // namespace trueshape::cpu
