#include "engine/cpu/convolution/winograd.h"

#include <algorithm>
#include <atomic>
#include <utility>

#include "core/base/integers.h"
#include "engine/cpu/convolution/winograd_transforms.h"

namespace trueshape::cpu {
namespace {

bool is_plain_three(const Axis& axis) {
  return axis.kernel == 3 && axis.stride == 1 && axis.dilation == 1;
}

// Arithmetic and the fetching of weights from memory overlap, but not perfectly.
Cycles with_fetching(Cycles arithmetic, int64_t weights) {
  const auto fetching = static_cast<Cycles>(weights);  // a core streams about four bytes a cycle
  return std::max(arithmetic, fetching) + std::min(arithmetic, fetching) / 4;
}

Cycles cost_of(const Convolution& convolution, const Tiling& tiling) {
  constexpr Cycles kTransformPerVector = 3;
  const int64_t lanes = tile_shape().lanes;
  const int64_t weights = winograd_layout(convolution, tiling.side).size();
  const int64_t vectors =
      ceil_div(convolution.input_channels, lanes) + ceil_div(convolution.output_channels, lanes);
  const auto tiles = static_cast<double>(tiling.count());
  return with_fetching(multiply_cost(tiles * weights), weights) +
         tiles * tiling.points() * vectors * kTransformPerVector;
}

// Rounds up to an odd number of cache lines, so that a tile's points do not all compete for one set
// of the cache.
int64_t point_stride_for(int64_t floats) {
  return (ceil_div(floats, kLineFloats) | 1) * kLineFloats;
}

// How many blocks to cut the tiles into. A task multiplies one block by one panel.
int64_t count_blocks(const Workspace& workspace, const Tiling& tiling, const PanelLayout& layout,
                     Cycles cost) {
  // Small blocks stay in cache, but each has to read all the weights.
  const int64_t tile_floats = layout.depth() + tiling.points() * layout.widest_step();
  const int64_t fewest_tiles = layout.size() > kCacheFloats ? 30 : 16;
  const int64_t tiles = std::max(fewest_tiles, kCacheFloats / 2 / tile_floats);
  const int64_t blocks = ceil_div(tiling.count(), tiles);
  if (workspace.tasks_for(cost) == 1 || blocks * layout.panels() % workspace.threads() == 0)
    return blocks;
  return std::min(tiling.count(), round_up(blocks, workspace.threads()));
}

// Runs the epilogue's formula on the tiles, taking horizontally adjacent tiles together.
void finish_tiles(const Tiling& tiling, Range tiles, int64_t columns, const Epilogue& epilogue,
                  const Region& out) {
  const int64_t height = tiling.window.height.output;
  const int64_t width = tiling.window.width.output;
  for (int64_t tile = tiles.begin; tile < tiles.end;) {
    const int64_t strip = tile / tiling.across();
    const int64_t count = std::min(tiles.end, (strip + 1) * tiling.across()) - tile;
    const int64_t left = tile % tiling.across() * tiling.side;
    const int64_t top = strip % tiling.down() * tiling.side;
    for (int64_t y = top; y < std::min(height, top + tiling.side); ++y) {
      finish(epilogue, out.at((strip / tiling.down() * height + y) * width + left, 0),
             std::min(count * tiling.side, width - left), columns);
    }
    tile += count;
  }
}

}  // namespace

int winograd_tile_for(const Convolution& convolution) {
  // A transformed filter is up to four times the size of the stored one.
  constexpr int64_t kMostWeights = 5 << 20;
  const Window& window = convolution.window;
  if (!window.is_planar() || !is_plain_three(window.height) || !is_plain_three(window.width) ||
      convolution.groups != 1) {
    return 0;
  }
  int best = 0;
  // Winograd must be clearly faster to be worth its extra memory and rounding error.
  Cycles least = 0.85 * with_fetching(convolution.cost(), convolution.layout().size());
  for (const int side : {2, 4}) {
    const Cycles cost = cost_of(convolution, {window, side});
    if (cost >= least || winograd_layout(convolution, side).size() > kMostWeights) continue;
    best = side;
    least = 0.8 * cost;
  }
  return best;
}

PanelLayout winograd_layout(const Convolution& convolution, int tile) {
  return {Tiling{.side = tile}.points() * convolution.input_channels, convolution.output_channels};
}

void pack_winograd_filter(Workspace& workspace, const Convolution& convolution, int tile,
                          const float* filter, const float* scales, float* packed) {
  const PanelLayout layout = winograd_layout(convolution, tile);
  const int64_t rows = convolution.input_channels;
  workspace.run(layout.panels(), layout.size(), 0, [&](int64_t panel, Scratch&) {
    const PanelLayout::Place place = layout.place(panel);
    transform_filter(tile, filter + place.columns.begin, rows, layout.columns(),
                     place.columns.size(), scales ? scales + place.columns.begin : nullptr,
                     {packed + place.offset, rows * place.step, place.step});
  });
}

bool convolve_winograd(Workspace& workspace, const Convolution& convolution, int tile,
                       const Image& input, const float* packed, const Epilogue& epilogue,
                       float* output) {
  const Tiling tiling = {convolution.window, tile};
  if (tiling.count() == 0) return true;
  const PanelLayout layout = winograd_layout(convolution, tile);
  const Cycles cost = cost_of(convolution, tiling);
  const int64_t blocks = count_blocks(workspace, tiling, layout, cost);
  const int64_t block_tiles = ceil_div(tiling.count(), blocks);
  const int64_t depth = convolution.input_channels;
  const int64_t row_stride = round_up(depth, tile_shape().lanes);
  const int64_t input_stride = point_stride_for(block_tiles * row_stride);
  const int64_t product_stride = point_stride_for(block_tiles * layout.widest_step());
  const Region whole = {output, layout.columns()};
  std::atomic<bool> finite = true;

  const auto run_task = [&](int64_t task, Scratch& scratch) {
    const int64_t block = task / layout.panels();
    const Range tiles = Range::part(tiling.count(), block, blocks);
    if (std::exchange(scratch.holds, block) != block) {
      float* to = scratch.data;
      for (const Channels& part : input.parts) {
        transform_input(tiling, tiles, part, {to, input_stride, row_stride});
        to += part.count;
      }
    }
    const PanelLayout::Place place = layout.place(task % layout.panels());
    const Points products = {scratch.data + tiling.points() * input_stride, product_stride,
                             place.step};
    for (int point = 0; point < tiling.points(); ++point) {
      multiply(Rows::of({scratch.data + point * input_stride, row_stride}, tiles.size(), depth),
               {packed + place.offset + point * depth * place.step, place.step, place.step}, {},
               {products.data + point * product_stride, place.step});
    }
    const Region out = whole.at(0, place.columns.begin);
    if (!transform_output(tiling, tiles, products, place.columns.size(), epilogue, out))
      finite = false;
    if (epilogue.formula) finish_tiles(tiling, tiles, place.columns.size(), epilogue, out);
  };
  workspace.run(blocks * layout.panels(), cost, tiling.points() * (input_stride + product_stride),
                run_task);
  return finite;
}

}  // namespace trueshape::cpu
