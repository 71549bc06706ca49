// 3 x 3 convolution by Winograd's minimal filtering, which needs 2.25 times fewer multiplications
// with tiles of 2 x 2 outputs and 4 times fewer with 4 x 4. Tiles of the image and the filter are
// transformed, multiplied point by point (one matrix product per point) and transformed back.
#pragma once

#include "engine/cpu/convolution/convolution.h"

namespace trueshape::cpu {

// The side of the output tile that suits `convolution`: 2, 4, or 0 if convolve() is better.
int winograd_tile_for(const Convolution& convolution);

// The layout of the transformed filter: the matrices of all the points, one under another.
PanelLayout winograd_layout(const Convolution& convolution, int tile);

// `scales`, unless null, holds a factor for each output channel.
void pack_winograd_filter(Workspace& workspace, const Convolution& convolution, int tile,
                          const float* filter, const float* scales, float* packed);

// Returns false if it met an infinity or NaN, which the transforms would spread over a whole tile:
// the caller must then compute the output with convolve(). The input can have no gate.
[[nodiscard]] bool convolve_winograd(Workspace& workspace, const Convolution& convolution, int tile,
                                     const Image& input, const float* packed,
                                     const Epilogue& epilogue, float* output);

}  // namespace trueshape::cpu
