// Rows of different lengths.
#pragma once

#include "ops/routine.h"

namespace trueshape::ops {

// Row i is values[splits[i]:splits[i + 1]].
struct Ragged {
  Value values;
  Value splits;

  Dim row_count() const;
};

// Demands that the splits rise from zero and stay within `value_count`.
Indices checked_splits(const Tensor& splits, int64_t value_count);

// The splits of `row_count` rows, from each value's row. Rows must be in order.
Value splits_of_rows(Value row_of_each, const Dim& row_count);

Dim longest_row(const Ragged& rows);

// [row_count, width, ...]: rows are cut off or made up with `filler`, which broadcasts to a value.
// By default the result is just large enough.
Value to_dense(const Ragged& rows, Value filler, std::optional<Dim> width = {},
               std::optional<Dim> row_count = {});

// int64 [values, 2]: the row and the column of each value.
Value coordinates_of(const Ragged& rows);

// Picks along the first axis of `table`, where the position just past its end stands for `filler`.
Value gather_or(Value table, Value positions, Value filler);

}  // namespace trueshape::ops
