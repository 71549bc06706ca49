// The sliding window that convolution and pooling share. Tensors are channels-last:
// [batch, spatial axes..., channels], with one Window for each spatial axis.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

struct Window {
  int64_t size = 1;  // a convolution takes it from its kernel
  int64_t stride = 1;
  int64_t dilation = 1;
  // TensorFlow's SAME: pad so that ceil(input / stride) windows fit. Otherwise, the padding below.
  bool same = false;
  int64_t pad_before = 0;
  int64_t pad_after = 0;

  // From the first tap to the last.
  int64_t reach() const { return (size - 1) * dilation + 1; }
  int64_t padding_before(int64_t input) const;

  bool operator==(const Window&) const = default;
};
using Windows = std::vector<Window>;

// "size=[3, 3], stride=[2, 2], dilation=[1, 1], padding=[same, 0:1]"
std::string describe(const Windows& windows);

// The shape of `input` with each spatial size replaced by the number of windows that fit in it.
Shape windowed_shape(Graph& graph, const Windows& windows, Shape input);

// Visits each pair of a window and one of its taps that falls inside the input. Pixels are counted
// row-major through the whole batch, and taps row-major through the window.
void for_each_tap(const Windows& windows, const Extents& input, const Extents& output,
                  FunctionRef<void(int64_t output_pixel, int64_t tap, int64_t input_pixel)> visit);

}  // namespace trueshape::ops
