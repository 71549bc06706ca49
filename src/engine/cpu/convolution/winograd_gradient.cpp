// The gradient of a 3 x 3 filter by the transpose of Winograd's method. Tiles of the input and of
// the output's gradient are transformed, their products are summed over all tiles point by point,
// and only those sums are transformed back.
#include "core/base/integers.h"
#include "engine/cpu/convolution/convolution_gradient.h"
#include "engine/cpu/matmul.h"
#include "engine/cpu/partial_sums.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/convolution/winograd_gradient.cpp"
#include "engine/cpu/simd-inl.h"
// This header must come after simd-inl.h, whose definitions it uses.
#include "engine/cpu/convolution/winograd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

constexpr int kSide = FourOutputs::kSide;

// Transforms tiles of the output's gradient. A partial last vector is padded with zeros.
HWY_FLATTEN void transform_gradient(const Tiling& tiling, Range tiles, View gradient,
                                    int64_t columns, const Points& to) {
  const int64_t height = tiling.window.height.output;
  const int64_t width = tiling.window.width.output;
  const int64_t pixel_stride = gradient.row_stride;
  const int64_t to_next_line = (width - kSide + 1) * pixel_stride;
  const int64_t point_stride = to.point_stride;
  Corner corner(tiling, tiles.begin);
  for (int64_t row = 0; row < tiles.size(); ++row, corner.advance(tiling)) {
    const uint64_t inside = pixels_inside<kSide>(corner.y, corner.x, height, width);
    const float* first = gradient.at((corner.image * height + corner.y) * width + corner.x, 0).data;
    for_each_vector_compact(columns, [&](int64_t channel, auto lanes) HWY_ATTR {
      const float* pixel = first + channel;
      float* point = to.data + row * to.row_stride + channel;
      transform_square<kSide, kSide + 2, FourOutputs::output_transposed>(
          [&](int y, int x) HWY_ATTR {
            const bool present = (inside >> (y * kSide + x) & 1) != 0;
            const Vector value = HWY_LIKELY(present) ? lanes.load(pixel) : zeros();
            pixel = opaque(pixel + (x + 1 < kSide ? pixel_stride : to_next_line));
            return value;
          },
          [&](int, int, Vector value) HWY_ATTR {
            AllLanes::store(value, point);
            point = opaque(point + point_stride);
          });
    });
  }
}

// `filter` is [3, 3, rows, filter.stride].
HWY_FLATTEN void transform_sums(const Points& from, int64_t rows, int64_t columns,
                                const Region& filter) {
  const int64_t point_stride = from.point_stride;
  for (int64_t row = 0; row < rows; ++row) {
    for_each_vector_compact(columns, [&](int64_t i, auto lanes) HWY_ATTR {
      const float* point = from.data + row * from.row_stride + i;
      transform_square<kSide + 2, 3, FourOutputs::filter_transposed>(
          [&](int, int) HWY_ATTR {
            const Vector value = lanes.load(point);
            point = opaque(point + point_stride);
            return value;
          },
          [&](int x, int y, Vector value) HWY_ATTR {  // the points were stored column by column
            lanes.store(value, filter.at((y * 3 + x) * rows + row, i).data);
          });
    });
  }
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {
namespace {

// A task sums over its chunk of the tiles for this many output channels. Each task transforms the
// input again, which at this width costs a tenth as much as its products.
constexpr int64_t kOutputsAtOnce = 64;

// Matrices for all points, in scratch memory. Strides are odd numbers of cache lines, so that
// neither rows nor points compete for one set of the cache.
struct PointLayout {
  int64_t row_stride;
  int64_t point_stride;

  PointLayout(int64_t rows, int64_t columns)
      : row_stride(columns > 4 * kLineFloats ? odd_lines(columns)
                                             : round_up(columns, tile_shape().lanes)),
        point_stride(odd_lines(rows * row_stride)) {}

  static int64_t odd_lines(int64_t floats) {
    return (ceil_div(floats, kLineFloats) | 1) * kLineFloats;
  }
  Points at(float* data) const { return {data, point_stride, row_stride}; }
};

// sums (+)= transpose(inputs) * gradients, for each point.
void multiply_points(int points, const Points& inputs, const Points& gradients, const MatMul& sizes,
                     bool adds, const Points& sums) {
  const PanelLayout layout(0, sizes.columns);
  for (int point = 0; point < points; ++point) {
    const Rows left = Rows::of({inputs.data + point * inputs.point_stride, 1, inputs.row_stride},
                               sizes.rows, sizes.depth);
    for (int64_t panel = 0; panel < layout.panels(); ++panel) {
      const PanelLayout::Place place = layout.place(panel);
      float* sum = sums.data + point * sums.point_stride + place.columns.begin;
      multiply(left,
               {gradients.data + point * gradients.point_stride + place.columns.begin,
                gradients.row_stride, place.step},
               {.residual = {adds ? sum : nullptr, sums.row_stride}}, {sum, sums.row_stride});
    }
  }
}

}  // namespace

void winograd_filter_gradient(Workspace& workspace, const FilterGradient& operands, float* filter) {
  // With fewer tiles, a block's products would be too shallow to run fast, and a chunk would not be
  // worth its inverse transform.
  constexpr int64_t kLeastInBlock = 48;
  constexpr int64_t kLeastInChunk = 128;
  const Tiling tiling = {operands.convolution.window, 4};
  const int points = tiling.points();
  const int64_t inputs = operands.convolution.input_channels;
  const int64_t outputs = operands.convolution.output_channels;
  const int64_t widest = std::min(outputs, kOutputsAtOnce);
  const int64_t shares = ceil_div(outputs, widest);
  const int64_t block_tiles =
      std::max(kLeastInBlock, kCacheFloats * 2 / 3 / (points * (inputs + widest)));
  const PointLayout input_layout(block_tiles, inputs);
  const PointLayout gradient_layout(block_tiles, widest);
  const PointLayout sum_layout(inputs, widest);
  const PartialSums sums(workspace, tiling.count(), kLeastInChunk, 9 * inputs * outputs, filter);

  const auto run_task = [&](int64_t task, Scratch& scratch) {
    const Range chunk = sums.range(task / shares);
    const int64_t column = task % shares * widest;
    const int64_t columns = std::min(widest, outputs - column);
    const Points input = input_layout.at(scratch.data);
    const Points gradient = gradient_layout.at(input.data + points * input.point_stride);
    const Points sum = sum_layout.at(gradient.data + points * gradient.point_stride);
    const int64_t blocks = ceil_div(chunk.size(), block_tiles);
    for (int64_t block = 0; block < blocks; ++block) {
      const Range part = Range::part(chunk.size(), block, blocks);
      const Range tiles = {chunk.begin + part.begin, chunk.begin + part.end};
      transform_input(tiling, tiles, {operands.input, inputs}, input);
      TRUESHAPE_DISPATCH(transform_gradient)(
          tiling, tiles, {operands.output_gradient + column, outputs}, columns, gradient);
      multiply_points(points, input, gradient, {1, inputs, tiles.size(), columns}, block > 0, sum);
    }
    TRUESHAPE_DISPATCH(transform_sums)(sum, inputs, columns,
                                       {sums.of(task / shares) + column, outputs});
  };
  workspace.run(
      sums.chunks() * shares, operands.convolution.cost() / 3,
      points * (input_layout.point_stride + gradient_layout.point_stride + sum_layout.point_stride),
      run_task);
  sums.add_up();
}

}  // namespace trueshape::cpu
#endif
