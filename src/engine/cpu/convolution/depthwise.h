// Convolution of each channel by itself, with vectors running along the channels.
#pragma once

#include <limits>

#include "engine/cpu/epilogue.h"
#include "engine/cpu/window.h"
#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

struct Depthwise {
  static constexpr int64_t kLongestKernel = 256;

  Window window;
  int64_t channels = 0;
  const float* filter = nullptr;  // [height, width, channels], as it is stored
  Epilogue epilogue;

  static bool supports(const Window& window) {
    return window.is_planar() &&
           std::max(window.height.kernel, window.width.kernel) <= kLongestKernel;
  }
  Cycles cost() const;
};

// The lines of one image. A ring buffer holds only the latest few, each at its number modulo
// `kept`.
struct Lines {
  const float* data = nullptr;
  int64_t pixel_stride = 0;
  int64_t kept = std::numeric_limits<int64_t>::max();
};

// Computes the output lines `lines` for `channels` channels, on the calling thread. The channels
// begin at out.column in the filter, and at 0 in `input`. The caller applies the epilogue's
// formula.
void depthwise_lines(const Depthwise& depthwise, const Lines& input, Range lines, int64_t channels,
                     const Region& out);

}  // namespace trueshape::cpu
