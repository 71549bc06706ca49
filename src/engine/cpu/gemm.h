// The one matrix product behind convolutions, dense layers and matmul.
//
// The right operand is cut into panels a few vectors wide. A register tile holds a few rows of one
// panel's results, and each step broadcasts one left element per row. The left operand is therefore
// read where it lies, in any layout, and only the right one is ever packed.
#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "engine/cpu/epilogue.h"
#include "engine/cpu/view.h"
#include "engine/cpu/workspace.h"

namespace trueshape::cpu {

// The current SIMD target's register tile.
struct TileShape {
  int64_t lanes;
  int64_t vectors;  // in the widest panel
};
TileShape tile_shape();

// The cost of this many multiply-adds. A core does two vectors of them in each cycle.
inline Cycles multiply_cost(double products) { return products / (2 * tile_shape().lanes); }

// The left operand. Each row consists of runs of equal length, such as the pieces of image rows
// that make up a convolution's patch. Rows are grouped into lines, as an image's pixels are.
struct Rows {
  static constexpr int64_t kOneRun[] = {0};

  const float* data = nullptr;
  int64_t count = 0;
  int64_t step = 0;  // from a row to the next in its line
  int64_t run_length = 0;
  int64_t element_step = 1;                 // within a run
  std::span<const int64_t> runs = kOneRun;  // where each begins, from the start of its row
  int64_t line_length = std::numeric_limits<int64_t>::max();
  int64_t line_step = 0;

  static Rows of(View matrix, int64_t rows, int64_t depth) {
    return {matrix.data, rows, matrix.row_stride, depth, matrix.column_stride};
  }
};

// Some columns of the right operand. Each of its rows can be read to the end of its last vector.
struct Panel {
  const float* data = nullptr;
  int64_t step = 0;  // from a row to the next
  int64_t columns = 0;
};

// out = epilogue(left * right), on the calling thread.
void multiply(const Rows& left, const Panel& right, const Epilogue& epilogue, const Region& out);

// Copies `rows` by `columns` of `source` to rows of `step` floats, padding them with zeros.
// `scales`, unless null, holds a factor for each column.
void pack_panel(View source, int64_t rows, int64_t columns, const float* scales, float* to,
                int64_t step);

// How a right operand is cut into panels and laid out. With several groups it is that many
// operands side by side, and no panel straddles two.
class PanelLayout {
 public:
  PanelLayout() = default;
  PanelLayout(int64_t depth, int64_t columns, int64_t groups = 1);

  int64_t depth() const { return depth_; }
  int64_t columns() const { return group_columns_ * groups_; }
  int64_t panels() const { return group_panels_ * groups_; }
  // The floats that the packed operand occupies.
  int64_t size() const { return depth_ * group_vectors_ * lanes_ * groups_; }
  int64_t widest_step() const;

  struct Place {
    int64_t group;
    Range columns;
    int64_t offset;
    int64_t step;

    Panel in(const float* packed) const { return {packed + offset, step, columns.size()}; }
  };
  Place place(int64_t panel) const;

 private:
  int64_t depth_ = 0;
  int64_t groups_ = 1;
  int64_t group_columns_ = 0;
  int64_t group_vectors_ = 0;
  int64_t group_panels_ = 0;
  int64_t lanes_ = 1;
};

// Fills the layout.size() floats at `packed` from `source`, whose columns `scales` may multiply.
void pack(Workspace& workspace, const PanelLayout& layout, View source, const float* scales,
          float* packed);

}  // namespace trueshape::cpu
