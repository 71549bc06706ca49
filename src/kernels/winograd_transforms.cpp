#include "kernels/winograd_transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd_transforms.cpp"
#include "kernels/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::kernels::HWY_NAMESPACE {
namespace {

// The transforms along one axis. They evaluate and interpolate polynomials at 0, 1, -1 and
// infinity.
struct TwoOutputs {
  static constexpr int kSide = 2;

  static HWY_INLINE void filter(const Vector (&g)[3], Vector (&u)[4]) {
    u[0] = g[0];
    u[1] = (g[0] + g[2] + g[1]) * splat(0.5F);
    u[2] = (g[0] + g[2] - g[1]) * splat(0.5F);
    u[3] = g[2];
  }
  static HWY_INLINE void input(const Vector (&d)[4], Vector (&v)[4]) {
    v[0] = d[0] - d[2];
    v[1] = d[2] + d[1];
    v[2] = d[2] - d[1];
    v[3] = d[3] - d[1];
  }
  static HWY_INLINE void output(const Vector (&m)[4], Vector (&y)[2]) {
    y[0] = m[0] + m[1] + m[2];
    y[1] = m[1] - m[2] + m[3];
  }
};

// At 0, a, -a, b, -b and infinity. Nearly reciprocal points lose less to rounding than 1 and 2.
struct FourOutputs {
  static constexpr int kSide = 4;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kAA = kA * kA;
  static constexpr float kBB = kB * kB;

  static HWY_INLINE Vector plus(Vector x, float factor, Vector y) {
    return hn::MulAdd(splat(factor), y, x);
  }
  static HWY_INLINE Vector minus(Vector x, float factor, Vector y) {
    return hn::NegMulAdd(splat(factor), y, x);
  }

  static HWY_INLINE void filter(const Vector (&g)[3], Vector (&u)[6]) {
    const Vector scale_a = splat(1 / (2 * kAA * (kAA - kBB)));
    const Vector scale_b = splat(1 / (2 * kBB * (kBB - kAA)));
    u[0] = g[0] * splat(1 / (kAA * kBB));
    u[1] = plus(plus(g[0], kAA, g[2]), kA, g[1]) * scale_a;
    u[2] = minus(plus(g[0], kAA, g[2]), kA, g[1]) * scale_a;
    u[3] = plus(plus(g[0], kBB, g[2]), kB, g[1]) * scale_b;
    u[4] = minus(plus(g[0], kBB, g[2]), kB, g[1]) * scale_b;
    u[5] = g[2];
  }
  static HWY_INLINE void input(const Vector (&d)[6], Vector (&v)[6]) {
    v[0] = plus(minus(d[4], kAA + kBB, d[2]), kAA * kBB, d[0]);
    v[1] = plus(minus(d[4], kBB, d[2]), kA, minus(d[3], kBB, d[1]));
    v[2] = minus(minus(d[4], kBB, d[2]), kA, minus(d[3], kBB, d[1]));
    v[3] = plus(minus(d[4], kAA, d[2]), kB, minus(d[3], kAA, d[1]));
    v[4] = minus(minus(d[4], kAA, d[2]), kB, minus(d[3], kAA, d[1]));
    v[5] = plus(minus(d[5], kAA + kBB, d[3]), kAA * kBB, d[1]);
  }
  static HWY_INLINE void output(const Vector (&m)[6], Vector (&y)[4]) {
    y[0] = m[0] + (m[1] + m[2]) + (m[3] + m[4]);
    y[1] = plus(splat(kA) * (m[1] - m[2]), kB, m[3] - m[4]);
    y[2] = plus(splat(kAA) * (m[1] + m[2]), kBB, m[3] + m[4]);
    y[3] = plus(plus(m[5], kAA * kA, m[1] - m[2]), kBB * kB, m[3] - m[4]);
  }
};

// Applies `kTransform` along both axes. It loads row by row, and stores column by column.
template <int kFrom, int kTo, auto kTransform, class Load, class Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  Vector halfway[kFrom][kTo];
  TRUESHAPE_UNROLL
  for (int y = 0; y < kFrom; ++y) {
    Vector row[kFrom];
    TRUESHAPE_UNROLL
    for (int x = 0; x < kFrom; ++x) row[x] = load(y, x);
    kTransform(row, halfway[y]);
  }
  TRUESHAPE_UNROLL
  for (int x = 0; x < kTo; ++x) {
    Vector column[kFrom];
    Vector result[kTo];
    TRUESHAPE_UNROLL
    for (int y = 0; y < kFrom; ++y) column[y] = halfway[y][x];
    kTransform(column, result);
    TRUESHAPE_UNROLL
    for (int y = 0; y < kTo; ++y) store(y, x, result[y]);
  }
}

// The first output of a tile, and the walk from one tile to the next.
struct Corner {
  int64_t image;
  int64_t y;
  int64_t x;

  Corner(const Tiling& tiling, int64_t tile)
      : image(tile / tiling.across() / tiling.down()),
        y(tile / tiling.across() % tiling.down() * tiling.side),
        x(tile % tiling.across() * tiling.side) {}

  void advance(const Tiling& tiling) {
    if ((x += tiling.side) < tiling.window.width.output) return;
    x = 0;
    if ((y += tiling.side) < tiling.window.height.output) return;
    y = 0;
    ++image;
  }
};

// Bit y * kSize + x says whether that pixel of a square at (top, left) lies within the image.
template <int kSize>
HWY_INLINE uint64_t pixels_inside(int64_t top, int64_t left, int64_t height, int64_t width) {
  if (top >= 0 && left >= 0 && top + kSize <= height && left + kSize <= width) return ~uint64_t{0};
  uint64_t line = 0;
  uint64_t square = 0;
  for (int x = 0; x < kSize; ++x) line |= uint64_t{left + x >= 0 && left + x < width} << x;
  for (int y = 0; y < kSize; ++y)
    square |= (top + y >= 0 && top + y < height ? line : 0) << y * kSize;
  return square;
}

// Keeps the compiler from hoisting dozens of addresses out of a loop and onto the stack.
template <class T>
HWY_INLINE T* opaque(T* pointer) {
  asm("" : "+r"(pointer));
  return pointer;
}

template <class F>
HWY_FLATTEN void filter_with(const float* filter, int64_t rows, int64_t filter_stride,
                             int64_t columns, const float* scales, const Points& to) {
  constexpr int kSize = F::kSide + 2;
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t i = 0; i < columns; i += kLanes) {
      const FirstLanes lanes(std::min(kLanes, columns - i));
      const Vector scale = scales ? lanes.load(scales + i) : splat(1);
      float* point = to.data + row * to.row_stride + i;
      transform_square<3, kSize, F::filter>(
          [&](int y, int x) HWY_ATTR {
            return scale * lanes.load(filter + ((y * 3 + x) * rows + row) * filter_stride + i);
          },
          [&](int, int, Vector value) HWY_ATTR {
            AllLanes::store(value, point);
            point = opaque(point + to.point_stride);
          });
    }
  }
}

template <class F>
HWY_FLATTEN void input_with(const Tiling& tiling, Range tiles, const Channels& input,
                            const Points& to) {
  constexpr int kSize = F::kSide + 2;
  const Axis& height = tiling.window.height;
  const Axis& width = tiling.window.width;
  const int64_t pixel_stride = input.count;
  const int64_t to_next_line = (width.input - kSize + 1) * pixel_stride;
  const int64_t point_stride = to.point_stride;
  Corner corner(tiling, tiles.begin);
  for (int64_t row = 0; row < tiles.size(); ++row, corner.advance(tiling)) {
    const int64_t top = height.position(corner.y);
    const int64_t left = width.position(corner.x);
    const uint64_t inside = pixels_inside<kSize>(top, left, height.input, width.input);
    const int64_t first = ((corner.image * height.input + top) * width.input + left) * pixel_stride;
    for_each_vector_compact(input.count, [&](int64_t channel, auto lanes) HWY_ATTR {
      const float* pixel = input.data + first + channel;
      float* point = to.data + row * to.row_stride + channel;
      transform_square<kSize, kSize, F::input>(
          [&](int y, int x) HWY_ATTR {
            const bool present = (inside >> (y * kSize + x) & 1) != 0;
            const Vector value = HWY_LIKELY(present) ? lanes.load(pixel) : zeros();
            pixel = opaque(pixel + (x + 1 < kSize ? pixel_stride : to_next_line));
            return value;
          },
          [&](int, int, Vector value) HWY_ATTR {
            lanes.store(value, point);
            point = opaque(point + point_stride);
          });
    });
  }
}

template <class F>
HWY_FLATTEN bool output_with(const Tiling& tiling, Range tiles, const Points& from, int64_t columns,
                             const Epilogue& epilogue, const Region& out) {
  constexpr int kSide = F::kSide;
  const int64_t height = tiling.window.height.output;
  const int64_t width = tiling.window.width.output;
  const int64_t point_stride = from.point_stride;
  const View residual = epilogue.residual;
  const Vector low = splat(epilogue.low);
  const Vector high = splat(epilogue.high);
  Vector total = zeros();  // not finite if any result is not
  Corner corner(tiling, tiles.begin);
  for (int64_t row = 0; row < tiles.size(); ++row, corner.advance(tiling)) {
    const uint64_t inside = pixels_inside<kSide>(corner.y, corner.x, height, width);
    const Region tile = out.at((corner.image * height + corner.y) * width + corner.x, 0);
    for_each_vector_compact(columns, [&](int64_t channel, auto lanes) HWY_ATTR {
      const Vector bias =
          epilogue.bias ? lanes.load(epilogue.bias + out.column + channel) : zeros();
      const float* point = from.data + row * from.row_stride + channel;
      float* first = opaque(tile.data + channel);
      Vector sum = zeros();
      transform_square<kSide + 2, kSide, F::output>(
          [&](int, int) HWY_ATTR {
            const Vector value = lanes.load(point);
            point = opaque(point + point_stride);
            return value;
          },
          [&](int x, int y, Vector value) HWY_ATTR {  // the points were stored column by column
            if (HWY_UNLIKELY((inside >> (y * kSide + x) & 1) == 0)) return;
            sum += value;
            value += bias;
            const int64_t pixel = y * width + x;
            if (residual.data)
              value += lanes.load(residual.at(tile.row + pixel, out.column).data + channel);
            lanes.store(clamp(value, low, high), first + pixel * tile.stride);
          });
      total = hn::MulAdd(sum, zeros(), total);
    });
  }
  return hn::AllFalse(kFloats, hn::IsNaN(total));
}

void transform_filter(int side, const float* filter, int64_t rows, int64_t filter_stride,
                      int64_t columns, const float* scales, const Points& to) {
  (side == 2 ? filter_with<TwoOutputs> : filter_with<FourOutputs>)(filter, rows, filter_stride,
                                                                   columns, scales, to);
}

void transform_input(const Tiling& tiling, Range tiles, const Channels& input, const Points& to) {
  (tiling.side == 2 ? input_with<TwoOutputs> : input_with<FourOutputs>)(tiling, tiles, input, to);
}

bool transform_output(const Tiling& tiling, Range tiles, const Points& from, int64_t columns,
                      const Epilogue& epilogue, const Region& out) {
  return (tiling.side == 2 ? output_with<TwoOutputs>
                           : output_with<FourOutputs>)(tiling, tiles, from, columns, epilogue, out);
}

}  // namespace
}  // namespace trueshape::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::kernels {

void transform_filter(int side, const float* filter, int64_t rows, int64_t filter_stride,
                      int64_t columns, const float* scales, const Points& to) {
  TRUESHAPE_DISPATCH(transform_filter)(side, filter, rows, filter_stride, columns, scales, to);
}

void transform_input(const Tiling& tiling, Range tiles, const Channels& input, const Points& to) {
  TRUESHAPE_DISPATCH(transform_input)(tiling, tiles, input, to);
}

bool transform_output(const Tiling& tiling, Range tiles, const Points& from, int64_t columns,
                      const Epilogue& epilogue, const Region& out) {
  return TRUESHAPE_DISPATCH(transform_output)(tiling, tiles, from, columns, epilogue, out);
}

}  // namespace trueshape::kernels
#endif
