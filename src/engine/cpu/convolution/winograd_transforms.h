// The three transforms of winograd.h, each on the calling thread.
#pragma once

#include "engine/cpu/convolution/convolution.h"

namespace trueshape::cpu {

// A convolution's output cut into square tiles, numbered through the whole batch.
struct Tiling {
  Window window;
  int side;

  int points() const { return (side + 2) * (side + 2); }
  int64_t across() const { return ceil_div(window.width.output, side); }
  int64_t down() const { return ceil_div(window.height.output, side); }
  int64_t count() const { return window.batch * down() * across(); }
};

// Transformed tiles: for each point, a matrix with a row per tile.
struct Points {
  float* data;
  int64_t point_stride;
  int64_t row_stride;
};

// Transforms some columns of `filter`, which is [3, 3, rows, filter_stride]. A partial last vector
// is padded with zeros.
void transform_filter(int side, const float* filter, int64_t rows, int64_t filter_stride,
                      int64_t columns, const float* scales, const Points& to);

void transform_input(const Tiling& tiling, Range tiles, const Channels& input, const Points& to);

// `out` is the whole output, from the first of the `columns` channels. Returns whether all the
// results were finite.
bool transform_output(const Tiling& tiling, Range tiles, const Points& from, int64_t columns,
                      const Epilogue& epilogue, const Region& out);

}  // namespace trueshape::cpu
