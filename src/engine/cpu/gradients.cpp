#include "engine/cpu/gradients.h"

#include "core/base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gradients.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

HWY_FLATTEN void layer_norm_row(const LayerNorm& norm, const float* x, const float* dy, float* dx) {
  const int64_t length = norm.length;
  Vector total = zeros();
  Vector gradients = zeros();
  for_each_vector(length, [&](int64_t i, auto lanes) HWY_ATTR {
    total += lanes.load(x + i);
    gradients += lanes.load(dy + i);
  });
  const Vector mean = splat(sum_of_lanes(total) / length);
  const Vector shift = splat(sum_of_lanes(gradients) / length);

  Vector squares = zeros();
  Vector products = zeros();
  for_each_vector(length, [&](int64_t i, auto lanes) HWY_ATTR {
    const Vector deviation = lanes.or_else(lanes.load(x + i) - mean, zeros());
    squares = multiply_add(deviation, deviation, squares);
    products = multiply_add(deviation, lanes.load(dy + i), products);
  });
  const float variance = sum_of_lanes(squares) / length + norm.epsilon;
  const Vector tilt = splat(sum_of_lanes(products) / length / variance);
  const Vector factor = splat(1) / hn::Sqrt(splat(variance));

  for_each_vector(length, [&](int64_t i, auto lanes) HWY_ATTR {
    lanes.store(hn::NegMulAdd(lanes.load(x + i) - mean, tilt, lanes.load(dy + i) - shift) * factor,
                dx + i);
  });
}

// The pixels of one window that are not padding.
struct Taps {
  int64_t first;
  int64_t counts[3];
  int64_t steps[3];

  template <class Visit>
  HWY_INLINE void for_each(const Visit& visit) const {
    for (int64_t z = 0; z < counts[0]; ++z) {
      for (int64_t y = 0; y < counts[1]; ++y) {
        int64_t at = first + z * steps[0] + y * steps[1];
        for (int64_t x = 0; x < counts[2]; ++x, at += steps[2]) visit(at);
      }
    }
  }
};

template <class Lanes>
HWY_INLINE void give_to_largest(const Taps& taps, const float* x, Vector dy, float* dx,
                                const Lanes& lanes) {
  Vector largest = lanes.load(x + taps.first);
  taps.for_each([&](int64_t at) HWY_ATTR { largest = at_least(largest, lanes.load(x + at)); });
  taps.for_each([&](int64_t at) HWY_ATTR {
    const auto is_smaller = lanes.load(x + at) < largest;
    lanes.store(lanes.load(dx + at) + hn::IfThenZeroElse(is_smaller, dy), dx + at);
    dy = hn::IfThenElseZero(is_smaller, dy);
  });
}

// Adds the gradients of one line of windows, for some channels, to `dx`.
HWY_FLATTEN void spread_line(const PoolGradient& pool, int64_t line, Range channels, float* dx) {
  const Axis depth = pool.window.depth;
  const Axis height = pool.window.height;
  const Axis width = pool.window.width;
  const int64_t plane = line / height.output;
  const Range zs = depth.taps_inside(plane % depth.output);
  const Range ys = height.taps_inside(line % height.output);
  const int64_t line_stride = width.input * pool.channels;
  const int64_t z =
      plane / depth.output * depth.input + depth.position(plane % depth.output, zs.begin);
  const int64_t corner =
      (z * height.input + height.position(line % height.output, ys.begin)) * line_stride +
      channels.begin;
  const float* dy = pool.dy + line * width.output * pool.channels + channels.begin;
  for (int64_t x = 0; x < width.output; ++x, dy += pool.channels) {
    const Range xs = width.taps_inside(x);
    const int64_t count = zs.size() * ys.size() * xs.size();
    if (count == 0) continue;
    const Taps taps = {corner + width.position(x, xs.begin) * pool.channels,
                       {zs.size(), ys.size(), xs.size()},
                       {depth.dilation * height.input * line_stride, height.dilation * line_stride,
                        width.dilation * pool.channels}};
    for_each_vector_compact(channels.size(), [&](int64_t i, auto lanes) HWY_ATTR {
      if (pool.reduction == Reduction::kMax) {
        give_to_largest(taps, pool.x + i, lanes.load(dy + i), dx + i, lanes);
        return;
      }
      const Vector share = lanes.load(dy + i) / splat(static_cast<float>(count));
      taps.for_each([&](int64_t at)
                        HWY_ATTR { lanes.store(lanes.load(dx + at + i) + share, dx + at + i); });
    });
  }
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

void layer_norm_gradient(Workspace& workspace, const LayerNorm& norm, int64_t rows, const float* x,
                         const float* dy, float* dx) {
  auto* const run_row = TRUESHAPE_DISPATCH(layer_norm_row);
  workspace.run_ranges(rows, rows * (60.0 + norm.length), [&](Range part) {
    for (int64_t at = part.begin * norm.length; at < part.end * norm.length; at += norm.length) {
      run_row(norm, x + at, dy + at, dx + at);
    }
  });
}

void pool_gradient(Workspace& workspace, const PoolGradient& pool, float* dx) {
  // Windows may overlap, so a task has whole images, or a strip of their channels.
  constexpr int64_t kStripChannels = 128;
  auto* const spread = TRUESHAPE_DISPATCH(spread_line);
  const Window& window = pool.window;
  const int64_t strips = ceil_div(pool.channels, kStripChannels);
  const int64_t lines = window.depth.output * window.height.output;
  const int64_t pixels = window.input_pixels() / window.batch;
  const Cycles cost =
      4.0 * window.output_pixels() * window.taps() * ceil_div(pool.channels, kLineFloats);
  workspace.run(window.batch * strips, cost, 0, [&](int64_t task, Scratch&) {
    const int64_t image = task / strips;
    const int64_t first = task % strips * kStripChannels;
    const Range channels = {first, std::min(first + kStripChannels, pool.channels)};
    float* const start = dx + image * pixels * pool.channels + first;
    for (int64_t pixel = 0; pixel < pixels; pixel += strips == 1 ? pixels : 1) {
      std::fill_n(start + pixel * pool.channels, channels.size() * (strips == 1 ? pixels : 1),
                  0.0F);
    }
    for (int64_t line = image * lines; line < (image + 1) * lines; ++line)
      spread(pool, line, channels, dx);
  });
}

}  // namespace trueshape::cpu
#endif
