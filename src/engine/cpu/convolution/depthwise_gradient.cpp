#include "core/base/integers.h"
#include "engine/cpu/convolution/convolution_gradient.h"
#include "engine/cpu/partial_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/convolution/depthwise_gradient.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// Three taps of two vectors of channels keep both multipliers busy, and use whole cache lines.
constexpr int kTaps = 3;

// Adds one line of products to up to kTaps taps of a row of the filter, from `first_tap` on.
template <int kVectors, class Lanes>
HWY_INLINE void add_to_taps(const Axis& width, int64_t channels, int64_t first_tap,
                            const float* input, const float* gradient, float* row,
                            const Lanes& lanes) {
  Vector sums[kTaps * kVectors];
  unrolled<kTaps * kVectors>([&](auto i) HWY_ATTR { sums[i] = zeros(); });
  int64_t position = width.position(0, first_tap);
  for (int64_t x = 0; x < width.output; ++x, position += width.stride, gradient += channels) {
    unrolled<kTaps>([&](auto tap) HWY_ATTR {
      const int64_t at = position + tap * width.dilation;
      if (HWY_UNLIKELY(static_cast<uint64_t>(at) >= static_cast<uint64_t>(width.input))) return;
      unrolled<kVectors>([&](auto v) HWY_ATTR {
        Vector& sum = sums[tap * kVectors + v];
        sum = multiply_add(lanes.load(input + at * channels + v * kLanes),
                           lanes.load(gradient + v * kLanes), sum);
      });
    });
  }
  unrolled<kTaps * kVectors>([&](auto i) HWY_ATTR {
    if (first_tap + i / kVectors >= width.kernel) return;
    float* to = row + (first_tap + i / kVectors) * channels + i % kVectors * kLanes;
    lanes.store(lanes.load(to) + sums[i], to);
  });
}

// Adds to one row of the filter gradient, from one line each of the input and the output gradient.
HWY_FLATTEN void add_to_filter_row(Axis width, int64_t channels, const float* input,
                                   const float* gradient, float* row) {
  const int64_t paired = channels / (2 * kLanes) * (2 * kLanes);
  for (int64_t tap = 0; tap < width.kernel; tap += kTaps) {
    for (int64_t i = 0; i < paired; i += 2 * kLanes) {
      add_to_taps<2>(width, channels, tap, input + i, gradient + i, row + i, AllLanes());
    }
    for (int64_t i = paired; i < channels; i += kLanes) {
      add_to_taps<1>(width, channels, tap, input + i, gradient + i, row + i,
                     FirstLanes(std::min(kLanes, channels - i)));
    }
  }
}

// Adds to one line of the input gradient, from one filter row and one line of the output gradient.
HWY_FLATTEN void add_to_input_line(Axis width, int64_t channels, const float* row,
                                   const float* gradient, float* line) {
  for (int64_t x = 0; x < width.output; ++x, gradient += channels) {
    const Range taps = width.taps_inside(x);
    for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
      const float* weights = row + tap * channels;
      float* to = line + width.position(x, tap) * channels;
      for_each_vector(channels, [&](int64_t i, auto lanes) HWY_ATTR {
        lanes.store(
            multiply_add(lanes.load(weights + i), lanes.load(gradient + i), lanes.load(to + i)),
            to + i);
      });
    }
  }
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {
namespace {

Cycles cost_of(const Convolution& convolution) {
  const Window& window = convolution.window;
  return 4 * multiply_cost(static_cast<double>(window.output_pixels()) * window.taps() *
                           convolution.input_channels);
}

}  // namespace

void depthwise_filter_gradient(Workspace& workspace, const FilterGradient& operands,
                               float* filter) {
  constexpr int64_t kLeastPixels = 32;
  auto* const add_to_row = TRUESHAPE_DISPATCH(add_to_filter_row);
  const Window& window = operands.convolution.window;
  const Axis& height = window.height;
  const Axis& width = window.width;
  const int64_t channels = operands.convolution.input_channels;
  const PartialSums sums(workspace, window.batch * height.output,
                         ceil_div(kLeastPixels, width.output), window.taps() * channels, filter);
  workspace.run(sums.chunks(), cost_of(operands.convolution), 0, [&](int64_t chunk, Scratch&) {
    std::fill_n(sums.of(chunk), window.taps() * channels, 0.0F);
    const Range lines = sums.range(chunk);
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const int64_t y = line % height.output;
      const Range taps = height.taps_inside(y);
      for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
        const int64_t input_line = line / height.output * height.input + height.position(y, tap);
        add_to_row(width, channels, operands.input + input_line * width.input * channels,
                   operands.output_gradient + line * width.output * channels,
                   sums.of(chunk) + tap * width.kernel * channels);
      }
    }
  });
  sums.add_up();
}

void depthwise_input_gradient(Workspace& workspace, const Convolution& convolution,
                              const float* filter, const float* output_gradient, float* input) {
  auto* const add_to_line = TRUESHAPE_DISPATCH(add_to_input_line);
  const Axis& height = convolution.window.height;
  const Axis& width = convolution.window.width;
  const int64_t channels = convolution.input_channels;
  workspace.run_ranges(
      convolution.window.batch * height.input, cost_of(convolution), [&](Range lines) {
        for (int64_t line = lines.begin; line < lines.end; ++line) {
          float* to = input + line * width.input * channels;
          std::fill_n(to, width.input * channels, 0.0F);
          for (int64_t tap = 0; tap < height.kernel; ++tap) {
            const int64_t offset = line % height.input - height.position(0, tap);
            if (offset < 0 || offset % height.stride != 0 ||
                offset / height.stride >= height.output)
              continue;
            const int64_t output_line =
                line / height.input * height.output + offset / height.stride;
            add_to_line(width, channels, filter + tap * width.kernel * channels,
                        output_gradient + output_line * width.output * channels, to);
          }
        }
      });
}

}  // namespace trueshape::cpu
#endif
