// A depthwise convolution together with the convolutions on either side of it. The wide images
// between them are the largest in a mobile network; here they exist only a few lines at a time.
#pragma once

#include "engine/cpu/convolution/convolution.h"
#include "engine/cpu/convolution/depthwise.h"

namespace trueshape::cpu {

struct PackedConvolution {
  Convolution convolution;
  const float* filter = nullptr;
  Epilogue epilogue;
};

struct Bottleneck {
  const PackedConvolution* expand = nullptr;  // optional; planar, in one group
  const Depthwise* depthwise = nullptr;
  const PackedConvolution* project = nullptr;  // optional; pointwise, in one group
};

// Without `expand`, the input must be in one part and have no gate.
void run_bottleneck(Workspace& workspace, const Bottleneck& stages, const Image& input,
                    float* output);

}  // namespace trueshape::cpu
