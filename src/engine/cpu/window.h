#pragma once

#include <algorithm>
#include <cstdint>

#include "core/base/integers.h"
#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// How a window slides along one spatial axis.
struct Axis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t padding = 0;  // before the first input; the padding at the end follows from `output`

  // The input position that tap `tap` of output `index` reads. It may lie in the padding.
  int64_t position(int64_t index, int64_t tap = 0) const {
    return index * stride + tap * dilation - padding;
  }
  // How many positions, padding included, lie under `outputs` consecutive windows.
  int64_t reach(int64_t outputs) const {
    return (outputs - 1) * stride + (kernel - 1) * dilation + 1;
  }
  // The inputs that lie under the windows of `outputs`.
  Range inputs_of(Range outputs) const {
    const int64_t first = position(outputs.begin);
    return {std::clamp<int64_t>(first, 0, input),
            std::clamp<int64_t>(first + reach(outputs.size()), 0, input)};
  }
  // The taps of output `index` that do not fall in the padding.
  Range taps_inside(int64_t index) const {
    const int64_t first = position(index);
    if (dilation == 1) {
      const int64_t begin = std::clamp<int64_t>(-first, 0, kernel);
      return {begin, std::clamp(input - first, begin, kernel)};
    }
    const int64_t begin = first >= 0 ? 0 : std::min(kernel, ceil_div(-first, dilation));
    if (first + reach(1) <= input) return {begin, kernel};
    return {begin, std::max(begin, ceil_div(input - first, dilation))};
  }
  bool is_padded() const { return padding > 0 || reach(output) - padding > input; }
  bool is_pointwise() const {
    return kernel == 1 && stride == 1 && padding == 0 && input == output;
  }
};

// A window sliding over a channels-last batch. With fewer than three axes, the first have size 1.
struct Window {
  int64_t batch = 1;
  Axis depth;
  Axis height;
  Axis width;

  int64_t taps() const { return depth.kernel * height.kernel * width.kernel; }
  int64_t input_pixels() const { return batch * depth.input * height.input * width.input; }
  int64_t output_pixels() const { return batch * depth.output * height.output * width.output; }
  bool is_padded() const { return depth.is_padded() || height.is_padded() || width.is_padded(); }
  bool is_pointwise() const {
    return depth.is_pointwise() && height.is_pointwise() && width.is_pointwise();
  }
  bool is_planar() const { return depth.is_pointwise() && depth.input == 1; }
};

}  // namespace trueshape::cpu
