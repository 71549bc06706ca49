#include "engine/cpu/reduction.h"

#include <limits>
#include <type_traits>

#include "core/base/integers.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/reduction.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

struct Sum {
  static constexpr float kIdentity = 0;
  static HWY_INLINE Vector combine(Vector total, Vector x) { return total + x; }
};
struct Max {
  static constexpr float kIdentity = -std::numeric_limits<float>::infinity();
  static HWY_INLINE Vector combine(Vector total, Vector x) { return maximum(total, x); }
};
struct MaxOfNumbers {
  static constexpr float kIdentity = Max::kIdentity;
  static HWY_INLINE Vector combine(Vector total, Vector x) { return at_least(total, x); }
};
struct Min {
  static constexpr float kIdentity = std::numeric_limits<float>::infinity();
  static HWY_INLINE Vector combine(Vector total, Vector x) { return minimum(total, x); }
};

// Combines `count` vectors, `stride` apart, in four chains so that none waits for another.
template <class R, class Lanes>
HWY_INLINE Vector fold(const float* from, int64_t count, int64_t stride, const Lanes& lanes) {
  const Vector identity = splat(R::kIdentity);
  Vector totals[4] = {identity, identity, identity, identity};
  int64_t i = 0;
  for (; i + 4 <= count; i += 4) {
    TRUESHAPE_UNROLL
    for (int k = 0; k < 4; ++k)
      totals[k] = R::combine(totals[k], lanes.load(from + (i + k) * stride));
  }
  for (; i < count; ++i) totals[0] = R::combine(totals[0], lanes.load(from + i * stride));
  return R::combine(R::combine(totals[0], totals[1]), R::combine(totals[2], totals[3]));
}

template <class R>
HWY_INLINE Vector fold_row(const float* from, int64_t length) {
  const int64_t whole = length / kLanes;
  const FirstLanes rest(length % kLanes);
  Vector total = fold<R>(from, whole, kLanes, AllLanes());
  if (length % kLanes != 0) {
    total = R::combine(total, rest.or_else(rest.load(from + whole * kLanes), splat(R::kIdentity)));
  }
  if constexpr (std::is_same_v<R, Sum>) return hn::SumOfLanes(kFloats, total);
  if (!hn::AllFalse(kFloats, hn::IsNaN(total))) return hn::NaN(kFloats);
  return std::is_same_v<R, Max> ? hn::MaxOfLanes(kFloats, total) : hn::MinOfLanes(kFloats, total);
}

// Reduces `length` rows, `stride` apart, to one of `columns` results.
template <class R>
void reduce_rows_with(const float* from, int64_t length, int64_t stride, int64_t columns,
                      float divisor, float* to) {
  if (stride == 1) {
    *to = hn::GetLane(fold_row<R>(from, length)) / divisor;
    return;
  }
  for_each_vector_compact(columns, [&](int64_t i, auto lanes) HWY_ATTR {
    lanes.store(fold<R>(from + i, length, stride, lanes) / splat(divisor), to + i);
  });
}

template <class R>
void pool_line_with(bool averages, const Window& window, int64_t channels, const float* input,
                    int64_t line, float* output) {
  const Axis depth = window.depth;
  const Axis height = window.height;
  const Axis width = window.width;
  const int64_t plane = line / height.output;
  const Range zs = depth.taps_inside(plane % depth.output);
  const Range ys = height.taps_inside(line % height.output);
  const int64_t line_stride = width.input * channels;
  const int64_t plane_stride = height.input * line_stride;
  const int64_t first_plane =
      plane / depth.output * depth.input + depth.position(plane % depth.output, zs.begin);
  input +=
      first_plane * plane_stride + height.position(line % height.output, ys.begin) * line_stride;
  output += line * width.output * channels;
  for (int64_t x = 0; x < width.output; ++x, output += channels) {
    const Range xs = width.taps_inside(x);
    const Vector count = splat(static_cast<float>(zs.size() * ys.size() * xs.size()));
    const float* corner = input + width.position(x, xs.begin) * channels;
    for_each_vector_compact(channels, [&](int64_t channel, auto lanes) HWY_ATTR {
      Vector total = splat(R::kIdentity);
      for (int64_t z = 0; z < zs.size(); ++z) {
        const float* row = corner + z * depth.dilation * plane_stride + channel;
        for (int64_t y = 0; y < ys.size(); ++y, row += height.dilation * line_stride) {
          for (int64_t i = 0; i < xs.size(); ++i) {
            total = R::combine(total, lanes.load(row + i * width.dilation * channels));
          }
        }
      }
      lanes.store(averages ? total / count : total, output + channel);
    });
  }
}

auto* row_reducer(Reduction reduction) {
  if (reduction == Reduction::kMax) return &reduce_rows_with<Max>;
  return reduction == Reduction::kMin ? &reduce_rows_with<Min> : &reduce_rows_with<Sum>;
}

auto* line_pooler(Reduction reduction) {
  return reduction == Reduction::kMax ? &pool_line_with<MaxOfNumbers> : &pool_line_with<Sum>;
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {
namespace {

// Reduces each of `chunks` parts of the axis by itself, giving [outer, chunks, inner].
void reduce_chunks(Workspace& workspace, Reduction reduction, const AroundAxis& shape,
                   int64_t chunks, float divisor, const float* input, float* output) {
  constexpr int64_t kColumnsAtOnce = 64;
  auto* const reduce_rows = TRUESHAPE_DISPATCH(row_reducer)(reduction);
  const int64_t strips = ceil_div(shape.inner, kColumnsAtOnce);
  const Cycles cost = shape.outer * (8.0 + shape.length * (shape.inner / 8.0));
  workspace.run_ranges(shape.outer * chunks * strips, cost, [&](Range tasks) {
    for (int64_t task = tasks.begin; task < tasks.end; ++task) {
      const int64_t chunk = task / strips;
      const int64_t column = task % strips * kColumnsAtOnce;
      const Range rows = Range::part(shape.length, chunk % chunks, chunks);
      reduce_rows(input + (chunk / chunks * shape.length + rows.begin) * shape.inner + column,
                  rows.size(), shape.inner, std::min(kColumnsAtOnce, shape.inner - column), divisor,
                  output + chunk * shape.inner + column);
    }
  });
}

}  // namespace

void reduce(Workspace& workspace, Reduction reduction, const AroundAxis& shape, const float* input,
            float* output) {
  const float divisor = reduction == Reduction::kMean ? static_cast<float>(shape.length) : 1;
  // A long axis is reduced in two stages. That lets threads share it, and keeps sums accurate.
  const int64_t chunks = shape.length / (shape.inner == 1 ? 4096 : 256);
  if (chunks < 2) {
    reduce_chunks(workspace, reduction, shape, 1, divisor, input, output);
    return;
  }
  float* partial = workspace.shared(shape.outer * chunks * shape.inner);
  reduce_chunks(workspace, reduction, shape, chunks, 1, input, partial);
  reduce_chunks(workspace, reduction, {shape.outer, chunks, shape.inner}, 1, divisor, partial,
                output);
}

void pool(Workspace& workspace, Reduction reduction, const Window& window, int64_t channels,
          const float* input, float* output) {
  auto* const pool_line = TRUESHAPE_DISPATCH(line_pooler)(reduction);
  const Cycles cost =
      2.0 * window.output_pixels() * window.taps() * ceil_div(channels, kLineFloats);
  workspace.run_ranges(
      window.batch * window.depth.output * window.height.output, cost, [&](Range lines) {
        for (int64_t line = lines.begin; line < lines.end; ++line) {
          pool_line(reduction == Reduction::kMean, window, channels, input, line, output);
        }
      });
}

}  // namespace trueshape::cpu
#endif
