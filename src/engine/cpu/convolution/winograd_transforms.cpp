#include "engine/cpu/convolution/winograd_transforms.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/convolution/winograd_transforms.cpp"
#include "engine/cpu/simd-inl.h"
// This header must come after simd-inl.h, whose definitions it uses.
#include "engine/cpu/convolution/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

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
  Vector total = zeros();  // becomes NaN if any result is not finite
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
      total = multiply_add(sum, zeros(), total);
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
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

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

}  // namespace trueshape::cpu
#endif
