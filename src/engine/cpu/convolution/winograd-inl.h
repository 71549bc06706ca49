// The building blocks of Winograd's transforms. Include this header after simd-inl.h.

#include "engine/cpu/convolution/winograd_transforms.h"
#include "engine/cpu/opaque.h"

#if defined(TRUESHAPE_WINOGRAD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TRUESHAPE_WINOGRAD_INL
#undef TRUESHAPE_WINOGRAD_INL
#else
#define TRUESHAPE_WINOGRAD_INL
#endif

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {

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

// The same transforms at 0, a, -a, b, -b and infinity. Nearly reciprocal values of a and b give
// less rounding error than the usual 1 and 2.
struct FourOutputs {
  static constexpr int kSide = 4;
  static constexpr float kA = 0.625F;
  static constexpr float kB = 1.5F;
  static constexpr float kAA = kA * kA;
  static constexpr float kBB = kB * kB;
  static constexpr float kScaleA = 1 / (2 * kAA * (kAA - kBB));
  static constexpr float kScaleB = 1 / (2 * kBB * (kBB - kAA));

  static HWY_INLINE Vector plus(Vector x, float factor, Vector y) {
    return multiply_add(splat(factor), y, x);
  }
  static HWY_INLINE Vector minus(Vector x, float factor, Vector y) {
    return hn::NegMulAdd(splat(factor), y, x);
  }

  static HWY_INLINE void filter(const Vector (&g)[3], Vector (&u)[6]) {
    const Vector scale_a = splat(kScaleA);
    const Vector scale_b = splat(kScaleB);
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

  // The transposes of output() and filter(), which carry gradients the other way.
  static HWY_INLINE void output_transposed(const Vector (&y)[4], Vector (&m)[6]) {
    m[0] = y[0];
    m[1] = plus(plus(y[0], kAA, y[2]), kA, plus(y[1], kAA, y[3]));
    m[2] = minus(plus(y[0], kAA, y[2]), kA, plus(y[1], kAA, y[3]));
    m[3] = plus(plus(y[0], kBB, y[2]), kB, plus(y[1], kBB, y[3]));
    m[4] = minus(plus(y[0], kBB, y[2]), kB, plus(y[1], kBB, y[3]));
    m[5] = y[3];
  }
  static HWY_INLINE void filter_transposed(const Vector (&u)[6], Vector (&g)[3]) {
    const Vector sum_a = (u[1] + u[2]) * splat(kScaleA);
    const Vector sum_b = (u[3] + u[4]) * splat(kScaleB);
    g[0] = plus(sum_a + sum_b, 1 / (kAA * kBB), u[0]);
    g[1] = plus(splat(kA * kScaleA) * (u[1] - u[2]), kB * kScaleB, u[3] - u[4]);
    g[2] = plus(plus(u[5], kAA, sum_a), kBB, sum_b);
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

// The position of a tile's first output, which advance() moves to the next tile.
struct Corner {
  int64_t image;
  int64_t y;
  int64_t x;

  Corner(const Tiling& tiling, int64_t tile)
      : image(tile / tiling.across() / tiling.down()),
        y(tile / tiling.across() % tiling.down() * tiling.side),
        x(tile % tiling.across() * tiling.side) {}

  void advance(const Tiling& tiling) {
    x += tiling.side;
    if (x < tiling.window.width.output) return;
    x = 0;
    y += tiling.side;
    if (y < tiling.window.height.output) return;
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

}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
