#include "engine/cpu/convolution/depthwise.h"

#include "engine/cpu/gemm.h"
#include "engine/cpu/opaque.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/convolution/depthwise.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// The number of adjacent outputs in a tile. Eight sums keep two multipliers busy and leave room,
// even among 16 registers, for a line of seven weights.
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
HWY_INLINE uint32_t positions_inside(int64_t first, int64_t step, int64_t count, int64_t size) {
  if (step == 1) {
    const auto below = [&](int64_t end) {
      return (1U << std::min(std::max<int64_t>(end - first, 0), count)) - 1;
    };
    return below(size) & ~below(0);
  }
  uint32_t inside = 0;
  for (int i = 0; i < count; ++i, first += step) {
    inside |= uint32_t{first >= 0 && first < size} << i;
  }
  return inside;
}

// A tile loads each input once and uses it for all kTaps taps that fall on it. With kTaps = 1, it
// works for any width, stride and dilation.
template <int kTaps, int kStride>
struct Tile {
  static constexpr int kInputs = (kPixels - 1) * kStride + kTaps;

  Vector sums[kPixels];

  template <class Lanes>
  HWY_INLINE void accumulate(const float* input, int64_t step, uint32_t inside,
                             const float*& filter, int64_t tap_stride, const Lanes& lanes) {
    Vector weights[kTaps];
    TRUESHAPE_UNROLL
    for (int tap = 0; tap < kTaps; ++tap, filter = opaque(filter + tap_stride))
      weights[tap] = lanes.load(filter);
    inside = opaque(inside);
    TRUESHAPE_UNROLL
    for (int i = 0; i < kInputs; ++i, input = opaque(input + step)) {
      if (HWY_UNLIKELY((inside >> i & 1) == 0)) continue;
      const Vector value = lanes.load(input);
      TRUESHAPE_UNROLL
      for (int tap = i % kStride; tap < kTaps; tap += kStride) {
        const int pixel = (i - tap) / kStride;
        if (pixel >= 0 && pixel < kPixels)
          sums[pixel] = multiply_add(value, weights[tap], sums[pixel]);
      }
    }
  }

  template <class Lanes>
  HWY_INLINE void store(const Epilogue& epilogue, const Region& out, int64_t pixels,
                        const Lanes& lanes) {
    if (HWY_UNLIKELY(epilogue.residual.data != nullptr)) {
      const float* residual = epilogue.residual.at(opaque(out.row), opaque(out.column)).data;
      TRUESHAPE_UNROLL
      for (int i = 0; i < kPixels;
           ++i, residual = opaque(residual + epilogue.residual.row_stride)) {
        if (i < pixels) sums[i] += lanes.load(residual);
      }
    }
    if (epilogue.low != Epilogue().low || epilogue.high != Epilogue().high) {
      const Vector low = splat(epilogue.low);
      const Vector high = splat(epilogue.high);
      unrolled<kPixels>([&](auto i) HWY_ATTR { sums[i] = clamp(sums[i], low, high); });
    }
    float* to = out.data;
    TRUESHAPE_UNROLL
    for (int i = 0; i < kPixels; ++i, to = opaque(to + out.stride)) {
      if (HWY_LIKELY(i < pixels)) lanes.store(sums[i], to);
    }
  }
};

template <int kTaps, int kStride>
HWY_NOINLINE HWY_FLATTEN void run_line(const Line& line) {
  const Axis& width = line.depthwise->window.width;
  const Epilogue& epilogue = line.depthwise->epilogue;
  const int64_t tap_stride = line.depthwise->channels;
  const int64_t passes = kTaps == 1 ? width.kernel : 1;
  const int64_t step = kTaps == 1 ? width.stride : 1;
  for (int64_t x = 0; x < width.output; x = opaque(x + kPixels)) {
    uint32_t inside[kTaps == 1 ? Depthwise::kLongestKernel : 1];
    for (int64_t pass = 0; pass < passes; ++pass) {
      inside[pass] = positions_inside(width.position(x, pass), step, Tile<kTaps, kStride>::kInputs,
                                      width.input);
    }
    const int64_t first = width.position(x) * line.pixel_stride;
    for_each_vector_compact(line.channels, [&](int64_t counted, auto lanes) HWY_ATTR {
      const int64_t channel = opaque(counted);
      Tile<kTaps, kStride> tile;
      const Vector bias =
          epilogue.bias ? lanes.load(epilogue.bias + line.out.column + channel) : zeros();
      TRUESHAPE_UNROLL
      for (Vector& sum : tile.sums) sum = bias;
      const float* filter = line.filter + channel;
      for (int64_t y = 0; y < line.input_count; ++y) {
        for (int64_t pass = 0; pass < passes; ++pass) {
          tile.accumulate(
              line.inputs[y] + first + channel + pass * width.dilation * line.pixel_stride,
              step * line.pixel_stride, inside[pass], filter, tap_stride, lanes);
        }
      }
      tile.store(epilogue, line.out.at(x, channel), width.output - x, lanes);
    });
  }
}

// A 3 x 3 filter is small enough to stay in registers while it slides along the whole line. Each
// column of inputs finishes one output and adds to those that follow.
template <int kLines, int kStride, class Lanes>
HWY_INLINE void slide_along(const Line& line, int64_t channel, const Lanes& lanes) {
  const Axis width = line.depthwise->window.width;
  const Epilogue& epilogue = line.depthwise->epilogue;
  Vector weights[3 * kLines];
  unrolled<3 * kLines>([&](auto i) HWY_ATTR {
    weights[i] = lanes.load(line.filter + i * line.depthwise->channels + channel);
  });
  const float* inputs[kLines];
  unrolled<kLines>([&](auto y) HWY_ATTR { inputs[y] = line.inputs[y] + channel; });
  const int64_t step = line.pixel_stride;
  const int64_t end = width.input * step;
  int64_t column = width.position(0) * step;
  // Calls `body(input, its line's weights)` for each input of the next column.
  const auto take_column = [&](const auto& body) HWY_ATTR {
    if (HWY_LIKELY(static_cast<uint64_t>(column) < static_cast<uint64_t>(end))) {
      unrolled<kLines>([&](auto y)
                           HWY_ATTR { body(lanes.load(inputs[y] + column), weights + 3 * y); });
    }
    column += step;
  };

  const Vector bias =
      epilogue.bias ? lanes.load(epilogue.bias + line.out.column + channel) : zeros();
  const Vector low = splat(epilogue.low);
  const Vector high = splat(epilogue.high);
  Vector sum = bias;
  Vector next = bias;
  take_column([&](Vector x, const Vector* w) HWY_ATTR { sum = multiply_add(x, w[0], sum); });
  if constexpr (kStride == 1) {
    take_column([&](Vector x, const Vector* w) HWY_ATTR {
      sum = multiply_add(x, w[1], sum);
      next = multiply_add(x, w[0], next);
    });
  }
  float* out = line.out.data + channel;
  const int64_t out_stride = line.out.stride;
  for (int64_t left = width.output; left > 0; --left, out += out_stride) {
    Vector last = bias;
    if constexpr (kStride == 2)
      take_column([&](Vector x, const Vector* w) HWY_ATTR { sum = multiply_add(x, w[1], sum); });
    take_column([&](Vector x, const Vector* w) HWY_ATTR {
      sum = multiply_add(x, w[2], sum);
      if constexpr (kStride == 1) next = multiply_add(x, w[1], next);
      last = multiply_add(x, w[0], last);
    });
    lanes.store(clamp(sum, low, high), out);
    sum = kStride == 1 ? next : last;
    next = last;
  }
}

template <int kStride>
HWY_NOINLINE HWY_FLATTEN void run_small_line(const Line& line) {
  if (line.input_count != 2 && line.input_count != 3) return run_line<3, kStride>(line);
  for_each_vector_compact(line.channels, [&](int64_t channel, auto lanes) HWY_ATTR {
    if (line.input_count == 3) {
      slide_along<3, kStride>(line, channel, lanes);
    } else {
      slide_along<2, kStride>(line, channel, lanes);
    }
  });
}

auto* line_kernel(const Depthwise& depthwise) {
  const Axis& width = depthwise.window.width;
  if (width.dilation == 1 && width.stride <= 2 && kLanes > 1) {
    if (width.kernel == 3 && !depthwise.epilogue.residual.data)
      return width.stride == 1 ? &run_small_line<1> : &run_small_line<2>;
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
  auto* const run = line_kernel(depthwise);
  Line line;
  line.depthwise = &depthwise;
  line.pixel_stride = input.pixel_stride;
  line.channels = channels;
  for (int64_t y = lines.begin; y < lines.end; ++y) {
    const Range taps = height.taps_inside(y);
    int64_t place = height.position(y, taps.begin);
    for (int64_t i = 0; i < taps.size(); ++i, place += height.dilation) {
      if (place >= input.kept) place %= input.kept;
      line.inputs[i] = input.data + place * width.input * input.pixel_stride;
    }
    line.input_count = taps.size();
    line.filter = depthwise.filter + taps.begin * width.kernel * depthwise.channels + out.column;
    line.out = out.at((y - lines.begin) * width.output, 0);
    run(line);
  }
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

Cycles Depthwise::cost() const {
  // A depthwise convolution runs at about half the rate of a matrix product.
  return 2 * multiply_cost(static_cast<double>(window.output_pixels()) * window.taps() * channels);
}

void depthwise_lines(const Depthwise& depthwise, const Lines& input, Range lines, int64_t channels,
                     const Region& out) {
  TRUESHAPE_DISPATCH(depthwise_lines)(depthwise, input, lines, channels, out);
}

}  // namespace trueshape::cpu
#endif
