#include "kernels/depthwise.h"

#include "kernels/gemm.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/depthwise.cpp"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::kernels::HWY_NAMESPACE {
namespace {

// Outputs side by side in a tile. Eight sums keep two multipliers busy and leave room, even among
// 16 registers, for a line of seven weights.
constexpr int kPixels = 8;

// One line of output, and the input lines under it that are not padding.
struct Line {
  const Depthwise* depthwise;
  const float* inputs[Depthwise::kLongestKernel];
  int64_t input_count;
  int64_t pixel_stride;
  const float* filter;  // at the first of those lines
  int64_t channels;
  Region out;
};

// Bit i says whether position first + i * step lies in [0, size).
HWY_INLINE uint32_t positions_inside(int64_t first, int64_t step, int count, int64_t size) {
  if (first >= 0 && first + (count - 1) * step < size) return ~0U;
  uint32_t inside = 0;
  for (int i = 0; i < count; ++i, first += step)
    inside |= uint32_t{first >= 0 && first < size} << i;
  return inside;
}

// A tile loads each input once and uses it for all kTaps taps that fall on it. With one tap at a
// time it serves any width, stride and dilation.
template <int kTaps, int kStride>
struct Tile {
  static constexpr int kInputs = (kPixels - 1) * kStride + kTaps;

  Vector sums[kPixels];

  template <class Lanes>
  HWY_INLINE void accumulate(const float* input, int64_t offset, int64_t step, uint32_t inside,
                             const float* filter, int64_t tap_stride, const Lanes& lanes) {
    Vector weights[kTaps];
    TRUESHAPE_UNROLL
    for (int tap = 0; tap < kTaps; ++tap) weights[tap] = lanes.load(filter + tap * tap_stride);
    TRUESHAPE_UNROLL
    for (int i = 0; i < kInputs; ++i, offset += step) {
      if (HWY_UNLIKELY((inside >> i & 1) == 0)) continue;
      const Vector value = lanes.load(input + offset);
      TRUESHAPE_UNROLL
      for (int tap = i % kStride; tap < kTaps; tap += kStride) {
        const int pixel = (i - tap) / kStride;
        if (pixel >= 0 && pixel < kPixels)
          sums[pixel] = hn::MulAdd(value, weights[tap], sums[pixel]);
      }
    }
  }

  template <class Lanes>
  HWY_INLINE void store(const Epilogue& epilogue, const Region& out, int64_t pixels,
                        const Lanes& lanes) {
    if (epilogue.residual.data) {
      const View residual = epilogue.residual.at(out.row, out.column);
      TRUESHAPE_UNROLL
      for (int i = 0; i < kPixels; ++i) {
        if (i < pixels) sums[i] += lanes.load(residual.data + i * residual.row_stride);
      }
    }
    const Vector low = splat(epilogue.low);
    const Vector high = splat(epilogue.high);
    TRUESHAPE_UNROLL
    for (int i = 0; i < kPixels; ++i) {
      if (HWY_LIKELY(i < pixels)) lanes.store(clamp(sums[i], low, high), out.data + i * out.stride);
    }
  }
};

template <int kTaps, int kStride>
HWY_NOINLINE HWY_FLATTEN void run_line(const Line& line) {
  const Axis width = line.depthwise->window.width;
  const Epilogue& epilogue = line.depthwise->epilogue;
  const int64_t tap_stride = line.depthwise->channels;
  const int64_t pixel_stride = line.pixel_stride;
  const int64_t passes = kTaps == 1 ? width.kernel : 1;
  const int64_t step = kTaps == 1 ? width.stride : 1;
  for (int64_t x = 0; x < width.output; x += kPixels) {
    uint32_t inside[kTaps == 1 ? Depthwise::kLongestKernel : 1];
    for (int64_t pass = 0; pass < passes; ++pass) {
      inside[pass] = positions_inside(width.position(x, pass), step, Tile<kTaps, kStride>::kInputs,
                                      width.input);
    }
    const Region out = line.out.at(x, 0);
    for_each_vector_compact(line.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
      Tile<kTaps, kStride> tile;
      const Vector bias =
          epilogue.bias ? lanes.load(epilogue.bias + out.column + channel) : zeros();
      TRUESHAPE_UNROLL
      for (Vector& sum : tile.sums) sum = bias;
      const float* filter = line.filter + channel;
      for (int64_t y = 0; y < line.input_count; ++y) {
        for (int64_t pass = 0; pass < passes; ++pass, filter += kTaps * tap_stride) {
          tile.accumulate(line.inputs[y] + channel, width.position(x, pass) * pixel_stride,
                          step * pixel_stride, inside[pass], filter, tap_stride, lanes);
        }
      }
      tile.store(epilogue, out.at(0, channel), width.output - x, lanes);
    });
  }
}

auto* line_kernel(const Axis& width) {
  if (width.dilation == 1 && width.stride <= 2 && kLanes > 1) {
    if (width.kernel == 3) return width.stride == 1 ? &run_line<3, 1> : &run_line<3, 2>;
    if (width.kernel == 5) return width.stride == 1 ? &run_line<5, 1> : &run_line<5, 2>;
    if (width.kernel == 7 && width.stride == 1) return &run_line<7, 1>;
  }
  return &run_line<1, 1>;
}

void depthwise_lines(const Depthwise& depthwise, const Lines& input, Range lines, int64_t channels,
                     const Region& out) {
  const Axis& height = depthwise.window.height;
  const Axis& width = depthwise.window.width;
  auto* const run = line_kernel(width);
  Line line;
  line.depthwise = &depthwise;
  line.pixel_stride = input.pixel_stride;
  line.channels = channels;
  for (int64_t y = lines.begin; y < lines.end; ++y) {
    const Range taps = height.taps_inside(y);
    for (int64_t tap = taps.begin; tap < taps.end; ++tap) {
      line.inputs[tap - taps.begin] =
          input.data + height.position(y, tap) % input.kept * width.input * input.pixel_stride;
    }
    line.input_count = taps.size();
    line.filter = depthwise.filter + taps.begin * width.kernel * depthwise.channels + out.column;
    line.out = out.at((y - lines.begin) * width.output, 0);
    run(line);
    finish(depthwise.epilogue, line.out, width.output, channels);
  }
}

}  // namespace
}  // namespace trueshape::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::kernels {

Cycles Depthwise::cost() const {
  // It runs at about half a matrix product's rate.
  return 2 * multiply_cost(static_cast<double>(window.output_pixels()) * window.taps() * channels);
}

void depthwise_lines(const Depthwise& depthwise, const Lines& input, Range lines, int64_t channels,
                     const Region& out) {
  TRUESHAPE_DISPATCH(depthwise_lines)(depthwise, input, lines, channels, out);
}

}  // namespace trueshape::kernels
#endif
