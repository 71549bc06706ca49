#include "engine/cpu/elementwise.h"

#include <algorithm>

#include "core/base/integers.h"
#include "engine/cpu/copy.h"
#include "engine/cpu/gemm.h"

namespace trueshape::cpu {
namespace {

// Shares the loops' matrices out among tasks: by rows or, if those are few, by columns.
void for_each_piece(Workspace& workspace, const Loops& loops, Cycles per_vector,
                    FunctionRef<void(int64_t matrix, Range rows, Range columns)> body) {
  const int64_t all_rows = loops.matrices() * loops.rows();
  const int64_t lines = ceil_div(loops.columns(), kLineFloats);
  if (all_rows == 0 || lines == 0) return;
  const Cycles cost = per_vector * all_rows * ceil_div(loops.columns(), tile_shape().lanes);
  const auto visit = [&](Range rows, Range columns) {
    for (int64_t row = rows.begin; row < rows.end;) {
      const int64_t first = row % loops.rows();
      const int64_t count = std::min(loops.rows() - first, rows.end - row);
      body(row / loops.rows(), {first, first + count}, columns);
      row += count;
    }
  };
  if (all_rows >= std::min(lines, 4 * workspace.tasks_for(cost))) {
    workspace.run_ranges(all_rows, cost, [&](Range rows) { visit(rows, {0, loops.columns()}); });
  } else {
    workspace.run_ranges(lines, cost, [&](Range part) {
      visit({0, all_rows},
            {part.begin * kLineFloats, std::min(part.end * kLineFloats, loops.columns())});
    });
  }
}

constexpr int64_t kNarrow = 12;
constexpr int64_t kJoinedRows = 32;

// Rows of a few channels, as in a picture, would leave most lanes idle. Where the inputs allow,
// this joins them into long rows. Returns how many of the original rows it has computed.
int64_t run_joined(const Formula& formula, Views inputs, int64_t rows, int64_t columns,
                   float* out) {
  if (columns > kNarrow || rows < 2 * kJoinedRows) return 0;
  const int64_t joined = kJoinedRows * columns;
  float patterns[Formula::kMaxInputs][kJoinedRows * kNarrow];
  for (int i = 0; i < formula.inputs; ++i) {
    View& input = inputs[i];
    if (input.row_stride == input.column_stride * columns) {
      input.row_stride *= kJoinedRows;
    } else if (input.row_stride == 0) {
      copy_rows(input, kJoinedRows, columns, nullptr, patterns[i], columns);
      input.data = patterns[i];
    } else {
      return 0;
    }
  }
  run(formula, inputs, rows / kJoinedRows, joined, out, joined);
  return rows / kJoinedRows * kJoinedRows;
}

}  // namespace

void run_elementwise(Workspace& workspace, const Formula& formula, std::span<const int64_t> extents,
                     std::span<Strided> inputs, float* output) {
  const Loops loops(extents, inputs);
  const Cycles per_vector = 2.0 * (formula.steps.size() + inputs.size());
  for_each_piece(workspace, loops, per_vector, [&](int64_t matrix, Range rows, Range columns) {
    Views views;
    for (size_t i = 0; i < inputs.size(); ++i) {
      views[i] = loops.matrix(inputs[i], matrix).at(rows.begin, columns.begin);
    }
    float* out = output + (matrix * loops.rows() + rows.begin) * loops.columns() + columns.begin;
    const int64_t done = run_joined(formula, views, rows.size(), loops.columns(), out);
    for (size_t i = 0; i < inputs.size(); ++i) views[i] = views[i].at(done, 0);
    run(formula, views, rows.size() - done, columns.size(), out + done * loops.columns(),
        loops.columns());
  });
}

void gather_strided(Workspace& workspace, std::span<const int64_t> extents, Strided input,
                    float* output) {
  const Loops loops(extents, {&input, 1});
  for_each_piece(workspace, loops, 4, [&](int64_t matrix, Range rows, Range columns) {
    copy_rows(loops.matrix(input, matrix).at(rows.begin, columns.begin), rows.size(),
              columns.size(), nullptr,
              output + (matrix * loops.rows() + rows.begin) * loops.columns() + columns.begin,
              loops.columns());
  });
}

void scatter_strided(Workspace& workspace, std::span<const int64_t> extents, const float* input,
                     float* output, const Strides& output_strides) {
  Strided target = {output, output_strides};
  const Loops loops(extents, {&target, 1});
  for_each_piece(workspace, loops, 4, [&](int64_t matrix, Range rows, Range columns) {
    const View from =
        View{input, loops.columns()}.at(matrix * loops.rows() + rows.begin, columns.begin);
    const View place = loops.matrix(target, matrix).at(rows.begin, columns.begin);
    float* to = output + (place.data - output);
    if (place.column_stride == 1) {
      copy_rows(from, rows.size(), columns.size(), nullptr, to, place.row_stride);
      return;
    }
    for (int64_t row = 0; row < rows.size(); ++row, to += place.row_stride) {
      copy_rows({from.at(row, 0).data, 1}, columns.size(), 1, nullptr, to, place.column_stride);
    }
  });
}

void fill(Workspace& workspace, const float* value, int64_t count, float* output) {
  static const Formula kCopy = {1, {{Operation::kCopy}}};
  Strided input = {value};
  run_elementwise(workspace, kCopy, {&count, 1}, {&input, 1}, output);
}

}  // namespace trueshape::cpu
