#include "engine/cpu/matmul.h"

#include <algorithm>
#include <numeric>

#include "core/base/integers.h"
#include "engine/cpu/convolution/strips.h"
#include "engine/cpu/gemm.h"
#include "engine/cpu/partial_sums.h"

namespace trueshape::cpu {
namespace {

// One panel of a pass stays in the first-level cache, and a block of left rows in the second.
constexpr int64_t kPassDepth = 256;
constexpr int64_t kBlockRows = 20 * kStripRows;
// The left operand is read once for each block of this many columns.
constexpr int64_t kBlockColumns = 1024;
// Below this many rows, packing a panel takes longer than reading it in place.
constexpr int64_t kWorthPacking = 16;
// With a stride along the depth larger than this, the reads would fall on too few cache sets.
constexpr int64_t kFarApart = 192;

// The part of one product that a task computes.
struct Box {
  MatMul::Operands operands;
  int64_t rows;
  int64_t depth;
  int64_t columns;
};

// Each pass after the first adds to the output, and only the last clamps and runs the formula.
Epilogue epilogue_of_pass(Epilogue epilogue, const Region& out, bool is_first, bool is_last) {
  if (!is_last) epilogue = {.bias = epilogue.bias, .residual = epilogue.residual};
  if (!is_first) {
    epilogue.bias = nullptr;
    epilogue.residual = View{out.data, out.stride}.at(-out.row, -out.column);
  }
  return epilogue;
}

// The scratch of a pass holds the left block, and after it the right one.
constexpr int64_t kLeftFloats = kBlockRows * kPassDepth;

bool is_worth_packing(const Box& box, const PanelLayout& layout) {
  constexpr int64_t kManyRows = 160;
  const View& right = box.operands.right;
  if (right.column_stride != 1 || right.row_stride <= 0 || box.columns % tile_shape().lanes != 0)
    return true;
  return right.row_stride > layout.widest_step() &&
         box.rows >= (right.row_stride > kFarApart ? kWorthPacking : kManyRows);
}

void run_pass(const Box& box, const Epilogue& epilogue, float* scratch) {
  const auto& [left, right, out] = box.operands;
  const PanelLayout layout(box.depth, box.columns);
  const bool packs_right = is_worth_packing(box, layout);
  float* const packed = scratch + kLeftFloats;
  if (packs_right) pack_panels(layout, right, packed);

  const bool packs_left =
      left.row_stride == 1 && left.column_stride > kFarApart && layout.panels() > 1;
  // The formula runs afterwards on whole rows, so that the hardware prefetches its other operands.
  Epilogue in_registers = epilogue;
  in_registers.formula = nullptr;
  const int64_t block_rows =
      std::clamp<int64_t>(kCacheFloats / 2 / (box.depth + box.columns) / kStripRows * kStripRows,
                          4 * kStripRows, kBlockRows);
  for (int64_t row = 0; row < box.rows; row += block_rows) {
    const int64_t count = std::min(block_rows, box.rows - row);
    const Rows rows = packs_left ? pack_strips(left.at(row, 0), count, box.depth, scratch)
                                 : Rows::of(left.at(row, 0), count, box.depth);
    for (int64_t panel = 0; panel < layout.panels(); ++panel) {
      const PanelLayout::Place place = layout.place(panel);
      const Panel in_place = {right.data + place.columns.begin, right.row_stride,
                              place.columns.size()};
      multiply(rows, packs_right ? place.in(packed) : in_place, in_registers,
               out.at(row, place.columns.begin));
    }
    finish(epilogue, out.at(row, 0), count, box.columns);
  }
}

Box part_of(const Box& box, Range rows, Range depth, Range columns) {
  const auto& [left, right, out] = box.operands;
  return {{left.at(rows.begin, depth.begin), right.at(depth.begin, columns.begin),
           out.at(rows.begin, columns.begin)},
          rows.size(),
          depth.size(),
          columns.size()};
}

void run_box(const Box& box, const Epilogue& epilogue, float* scratch) {
  const int64_t passes = std::max<int64_t>(ceil_div(box.depth, kPassDepth), 1);
  for (int64_t column = 0; column < box.columns; column += kBlockColumns) {
    const Range columns = {column, std::min(column + kBlockColumns, box.columns)};
    for (int64_t pass = 0; pass < passes; ++pass) {
      run_pass(part_of(box, {0, box.rows}, Range::part(box.depth, pass, passes), columns),
               epilogue_of_pass(epilogue, box.operands.out, pass == 0, pass + 1 == passes),
               scratch);
    }
  }
}

// How the output of one product is shared out. Each piece packs its own operands, which costs the
// least if the pieces are large and square.
class Grid {
 public:
  // At least `needed` pieces, and up to `wanted` while they stay large.
  Grid(const MatMul& sizes, int64_t needed, int64_t wanted)
      : rows_(sizes.rows),
        columns_(sizes.columns),
        width_(tile_shape().lanes * tile_shape().vectors) {
    constexpr int64_t kLarge = 1024;
    for (int64_t factor = 2; needed > 1;) {
      if (needed % factor != 0) {
        ++factor;
        continue;
      }
      cut(factor);
      needed /= factor;
    }
    while (2 * pieces() <= wanted && std::max(rows_ / down_, columns_ / across_) >= kLarge) cut(2);
  }

  int64_t pieces() const { return down_ * across_; }
  Range rows(int64_t piece) const { return Range::part(rows_, piece / across_, down_); }
  Range columns(int64_t piece) const {
    const Range panels = Range::part(ceil_div(columns_, width_), piece % across_, across_);
    return {std::min(panels.begin * width_, columns_), std::min(panels.end * width_, columns_)};
  }

 private:
  void cut(int64_t factor) {
    const bool cuts_columns = columns_ / across_ > std::max(rows_ / down_, width_);
    (cuts_columns ? across_ : down_) *= factor;
  }

  int64_t rows_;
  int64_t columns_;
  int64_t width_;
  int64_t down_ = 1;
  int64_t across_ = 1;
};

// Runs a batch of boxes that are about as large as `sizes` says.
void run_boxes(Workspace& workspace, const MatMul& sizes, FunctionRef<Box(int64_t)> box_at,
               const Epilogue& epilogue) {
  const int64_t width = round_up(sizes.columns, tile_shape().lanes);
  const Cycles cost = multiply_cost(static_cast<double>(sizes.batch) *
                                    (sizes.rows + kWorthPacking) * sizes.depth * width);
  const int64_t tasks = workspace.tasks_for(cost);
  const int64_t threads = std::min<int64_t>(tasks, workspace.threads());
  const int64_t needed = sizes.batch >= tasks ? 1 : threads / std::gcd(threads, sizes.batch);
  const Grid grid(sizes, needed, tasks / sizes.batch);
  const auto run_task = [&](int64_t task, Scratch& scratch) {
    const Box box = box_at(task / grid.pieces());
    const int64_t piece = task % grid.pieces();
    run_box(part_of(box, grid.rows(piece), {0, box.depth}, grid.columns(piece)), epilogue,
            scratch.data);
  };
  workspace.run(sizes.batch * grid.pieces(), cost,
                kLeftFloats + kPassDepth * std::min(width, kBlockColumns), run_task);
}

bool is_empty(const Epilogue& epilogue) {
  return epilogue.bias == nullptr && epilogue.residual.data == nullptr &&
         epilogue.formula == nullptr && epilogue.low == Epilogue().low &&
         epilogue.high == Epilogue().high;
}

// For a small output, splits the depth among the tasks. Splitting the output would make each piece
// read the whole of one operand.
void run_deep(Workspace& workspace, const Box& box) {
  constexpr int64_t kLeastDepth = 1024;
  const PartialSums sums(workspace, box.depth, kLeastDepth, box.rows * box.columns,
                         box.operands.out.data);
  const auto chunk_at = [&](int64_t chunk) {
    Box part = part_of(box, {0, box.rows}, sums.range(chunk), {0, box.columns});
    part.operands.out = {sums.of(chunk), box.columns};
    return part;
  };
  run_boxes(workspace, {sums.chunks(), box.rows, box.depth / sums.chunks(), box.columns}, chunk_at,
            {});
  sums.add_up();
}

}  // namespace

void matmul(Workspace& workspace, const MatMul& sizes,
            FunctionRef<MatMul::Operands(int64_t)> operands, const Epilogue& epilogue) {
  if (sizes.batch == 0 || sizes.rows == 0 || sizes.columns == 0) return;
  const auto box_at = [&](int64_t index) {
    return Box{operands(index), sizes.rows, sizes.depth, sizes.columns};
  };
  const bool is_deep = sizes.batch == 1 && sizes.depth > 4 * std::max(sizes.rows, sizes.columns);
  if (is_deep && is_empty(epilogue) &&
      (sizes.rows == 1 || operands(0).out.stride == sizes.columns)) {
    run_deep(workspace, box_at(0));
  } else {
    run_boxes(workspace, sizes, box_at, epilogue);
  }
}

}  // namespace trueshape::cpu
