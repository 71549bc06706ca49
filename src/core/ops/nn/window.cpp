#include "core/ops/nn/window.h"

#include "core/base/integers.h"

namespace trueshape::ops {
namespace {

void validate(const Window& window) {
  constexpr Interval kSensible = {1, int64_t{1} << 30};
  if (!kSensible.contains(window.size) || !kSensible.contains(window.stride) ||
      !kSensible.contains(window.dilation)) {
    fail(Code::kInvalidOp, "a window cannot have size {}, stride {} and dilation {}", window.size,
         window.stride, window.dilation);
  }
  if (window.pad_before < 0 || window.pad_after < 0) {
    fail(Code::kInvalidOp, "cannot pad by {} and {}", window.pad_before, window.pad_after);
  }
}

struct TapWalk {
  const Windows& windows;
  const Extents& input;
  const Extents& output;
  FunctionRef<void(int64_t, int64_t, int64_t)> visit;

  void descend(size_t axis, int64_t output_pixel, int64_t tap, int64_t input_pixel) const {
    if (axis == windows.size()) {
      visit(output_pixel, tap, input_pixel);
      return;
    }
    const Window& window = windows[axis];
    const int64_t length = input[axis + 1];
    for (int64_t position = 0; position < output[axis + 1]; ++position) {
      const int64_t start = position * window.stride - window.padding_before(length);
      const int64_t first = std::max<int64_t>(0, ceil_div(-start, window.dilation));
      const int64_t last = std::min(window.size, ceil_div(length - start, window.dilation));
      for (int64_t k = first; k < last; ++k) {
        descend(axis + 1, output_pixel * output[axis + 1] + position, tap * window.size + k,
                input_pixel * length + start + k * window.dilation);
      }
    }
  }
};

}  // namespace

int64_t Window::padding_before(int64_t input) const {
  if (!same) return pad_before;
  return std::max<int64_t>((ceil_div(input, stride) - 1) * stride + reach() - input, 0) / 2;
}

std::string describe(const Windows& windows) {
  Extents sizes;
  Extents strides;
  Extents dilations;
  std::vector<std::string> paddings;
  for (const Window& window : windows) {
    sizes.push_back(window.size);
    strides.push_back(window.stride);
    dilations.push_back(window.dilation);
    paddings.push_back(window.same ? "same"
                                   : fmt::format("{}:{}", window.pad_before, window.pad_after));
  }
  return fmt::format("size={}, stride={}, dilation={}, padding=[{}]", sizes, strides, dilations,
                     fmt::join(paddings, ", "));
}

Shape windowed_shape(Graph& graph, const Windows& windows, Shape input) {
  if (input.size() != windows.size() + 2) {
    fail(Code::kShapeMismatch, "the input must have rank {}, but its shape is {}",
         windows.size() + 2, input);
  }
  for (size_t axis = 0; axis < windows.size(); ++axis) {
    const Window& window = windows[axis];
    validate(window);
    Dim& size = input[axis + 1];
    if (window.same) {
      size = ceil_div(size, window.stride);
      continue;
    }
    const Dim padded = size + window.pad_before + window.pad_after;
    graph.require_at_least(padded, window.reach(),
                           "a size of {0} is too small for a window of {1}");
    size = floor_div(padded + (window.stride - window.reach()), window.stride);
  }
  return input;
}

void for_each_tap(const Windows& windows, const Extents& input, const Extents& output,
                  FunctionRef<void(int64_t, int64_t, int64_t)> visit) {
  const TapWalk walk{windows, input, output, visit};
  for (int64_t sample = 0; sample < input[0]; ++sample) walk.descend(0, sample, 0, sample);
}

}  // namespace trueshape::ops
