// Rows of different lengths.
#pragma once

#include "core/ops/routine.h"

namespace trueshape::ops {

// Row i is values[splits[i]:splits[i + 1]].
struct Ragged {
  Value values;
  Value splits;

  Dim row_count() const;
};

// Returns the splits, and throws unless they rise from zero and stay within `value_count`.
Indices checked_splits(const Tensor& splits, int64_t value_count);

// The splits of `row_count` rows, from each value's row. Rows must be in order.
Value splits_of_rows(Value row_of_each, const Dim& row_count);

Value row_lengths(Value splits);
Dim longest_row(const Ragged& rows);

// Gives [row_count, width, ...]. Rows are truncated, or padded with `filler`, which broadcasts to
// the shape of one value. By default the result is just large enough.
Value to_dense(const Ragged& rows, Value filler, std::optional<Dim> width = {},
               std::optional<Dim> row_count = {});

// int64 [count, 2]: the row and the column of each of the `count` values.
Value coordinates_of(Value splits, const Dim& count);
inline Value coordinates_of(const Ragged& rows) {
  return coordinates_of(rows.splits, rows.values.dim(0));
}

// The splits of `row_count` rows of `width` values each.
Value even_splits(Graph& graph, const Dim& row_count, const Dim& width);

// Row i is tf.range(starts[i], limits[i], steps[i]).
Ragged ranges(Value starts, Value limits, Value steps);

// The Cartesian product of the columns, row by row. Row i of result c holds column c's value in
// each combination. The last column changes fastest, and the results share their splits.
std::vector<Ragged> combinations(const std::vector<Ragged>& columns);

// Gathers along the first axis of `table`. The position just past its end stands for `filler`.
Value gather_or(Value table, Value positions, Value filler);

}  // namespace trueshape::ops
