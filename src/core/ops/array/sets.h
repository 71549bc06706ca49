// Finding values among other values.
#pragma once

#include "core/ops/array/ragged.h"

namespace trueshape::ops {

struct Distinct {
  Value firsts;  // where each distinct row first appears, in order
  Value groups;  // for each row, which of the distinct rows it equals
};
// Finds the distinct rows along the first axis. The results are int64. NaN equals nothing.
Distinct distinct_rows(Value x);

// The int64 positions in the vector `x` of the values that the vector `others` lacks.
Value set_difference_positions(Value x, Value others);

enum class SetOperation : uint8_t { kUnion, kIntersection, kDifference };

// Treats each row as a set of integers or strings. The rows of the result ascend.
Ragged combine_sets(SetOperation operation, const Ragged& a, const Ragged& b);

// For `sorted` [rows, n] and `values` [rows, m], the int64 position at which each value belongs in
// its row: before its equals, or after them.
Value search_sorted(Value sorted, Value values, bool after_equals);

// For each element, how many of the ascending `boundaries` are not above it, as int32.
Value bucketize(Value x, const std::vector<double>& boundaries);

}  // namespace trueshape::ops
