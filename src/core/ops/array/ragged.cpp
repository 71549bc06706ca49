#include "core/ops/array/ragged.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/ops/core.h"

namespace trueshape::ops {
namespace {

Value counts(Graph& graph, Shape sizes) {
  return ops::sizes(graph, std::move(sizes), DType::kInt64);
}

template <class T>
int64_t range_length(T start, T limit, T step) {
  if (step == 0) fail(Code::kInvalidOp, "a range cannot have a step of 0");
  if (step > 0 ? limit <= start : limit >= start) return 0;
  // Integers are subtracted before conversion to double, so short ranges of large ones stay exact.
  using Exact = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;
  using Real = std::conditional_t<std::is_integral_v<T>, double, T>;
  const Exact span =
      static_cast<Exact>(std::max(start, limit)) - static_cast<Exact>(std::min(start, limit));
  const Real length = std::ceil(static_cast<Real>(span) / std::abs(static_cast<Real>(step)));
  const bool is_countable = length < 0x1p31;
  if (!is_countable) fail(Code::kInvalidOp, "the range from {} to {} is too long", start, limit);
  return static_cast<int64_t>(length);
}

template <class T>
Tensor range_splits(const Tensors& in) {
  Indices splits = {0};
  for (int64_t i = 0; i < in[0].size(); ++i) {
    splits.push_back(splits.back() +
                     range_length(in[0].data<T>()[i], in[1].data<T>()[i], in[2].data<T>()[i]));
  }
  return vector_of(splits);
}

// Returns the combinations' splits, and then for each column the position of each chosen value.
Tensors pick_combinations(const Tensors& all_splits) {
  std::vector<Indices> columns;
  for (const Tensor& splits : all_splits)
    columns.push_back(checked_splits(splits, Interval::kUnbounded));
  Indices splits = {0};
  for (size_t row = 1; row < columns[0].size(); ++row) {
    int64_t count = 1;
    for (const Indices& column : columns)
      count = checked_multiply(count, column[row] - column[row - 1]);
    splits.push_back(checked_add(splits.back(), count));
  }
  Tensors results = {vector_of(splits)};
  for (size_t i = 0; i < columns.size(); ++i)
    results.push_back(Tensor(DType::kInt64, {splits.back()}));
  for (size_t row = 0; row + 1 < splits.size(); ++row) {
    for (int64_t at = splits[row]; at < splits[row + 1]; ++at) {
      int64_t rest = at - splits[row];
      for (size_t i = columns.size(); i-- > 0;) {
        const int64_t length = columns[i][row + 1] - columns[i][row];
        results[i + 1].mutable_data<int64_t>()[at] = columns[i][row] + rest % length;
        rest /= length;
      }
    }
  }
  return results;
}

}  // namespace

Dim Ragged::row_count() const {
  require_indices(splits, 1, "the row splits");
  splits.graph().require_at_least(splits.dim(0), 1, "the row splits are empty");
  return splits.dim(0) - 1;
}

Indices checked_splits(const Tensor& splits, int64_t value_count) {
  Indices bounds = load_all<int64_t>(splits);
  if (bounds.empty() || bounds[0] != 0 || !std::ranges::is_sorted(bounds)) {
    fail(Code::kInvalidOp, "the row splits must rise from zero");
  }
  if (bounds.back() > value_count) {
    fail(Code::kIndexRange, "the rows end at {}, but there are {}", bounds.back(),
         count_of(value_count, "value"));
  }
  return bounds;
}

Value splits_of_rows(Value row_of_each, const Dim& row_count) {
  require_indices(row_of_each, 1, "the values' rows");
  return routine("SplitsOfRows", {row_of_each, counts(row_of_each.graph(), {row_count + 1})},
                 DType::kInt64, {row_count + 1}, [](const Tensors& in) {
                   const Indices rows = load_all<int64_t>(in[0]);
                   if (!std::ranges::is_sorted(rows))
                     fail(Code::kInvalidOp, "the values' rows are out of order");
                   Tensor result(DType::kInt64, {load<int64_t>(in[1])});
                   const std::span<int64_t> splits = result.mutable_values<int64_t>();
                   for (const int64_t row : rows) {
                     require_index(row, result.size() - 1);
                     ++splits[row + 1];
                   }
                   std::partial_sum(splits.begin(), splits.end(), splits.begin());
                   return result;
                 });
}

Value row_lengths(Value splits) {
  const Dim rows = splits.dim(0) - 1;
  return narrow(splits, 0, 1, rows) - narrow(splits, 0, 0, rows);
}

Dim longest_row(const Ragged& rows) {
  require_indices(rows.splits, 1, "the row splits");
  return read_sizes(routine("LongestRow", {rows.splits}, DType::kInt64, {1}, [](const Tensors& in) {
    const Indices splits = checked_splits(in[0], Interval::kUnbounded);
    int64_t longest = 0;
    for (size_t i = 1; i < splits.size(); ++i)
      longest = std::max(longest, splits[i] - splits[i - 1]);
    return vector_of(Indices{longest});
  }))[0];
}

Value to_dense(const Ragged& rows, Value filler, std::optional<Dim> width,
               std::optional<Dim> row_count) {
  const Shape shape = {row_count.value_or(rows.row_count()), width ? *width : longest_row(rows)};
  const Value sizes = counts(filler.graph(), {shape[0], shape[1], rows.values.dim(0)});
  const Value positions =
      routine("DensePositions", {rows.splits, sizes}, DType::kInt64, shape, [](const Tensors& in) {
        const Indices sizes = load_all<int64_t>(in[1]);
        const Indices splits = checked_splits(in[0], sizes[2]);
        Tensor result(DType::kInt64, {sizes[0], sizes[1]});
        std::ranges::fill(result.mutable_values<int64_t>(), sizes[2]);
        for (int64_t row = 0; row < std::min<int64_t>(sizes[0], std::ssize(splits) - 1); ++row) {
          int64_t* first = result.mutable_data<int64_t>() + row * sizes[1];
          std::iota(first, first + std::min(sizes[1], splits[row + 1] - splits[row]), splits[row]);
        }
        return result;
      });
  return gather_or(rows.values, positions, filler);
}

Value coordinates_of(Value splits, const Dim& count) {
  require_indices(splits, 1, "the row splits");
  return routine("Coordinates", {splits, counts(splits.graph(), {count})}, DType::kInt64,
                 {count, 2}, [](const Tensors& in) {
                   const auto count = load<int64_t>(in[1]);
                   const Indices splits = checked_splits(in[0], count);
                   if (splits.back() != count) {
                     fail(Code::kShapeMismatch, "the rows hold {} of {}", splits.back(),
                          count_of(count, "value"));
                   }
                   Tensor coordinates(DType::kInt64, {count, 2});
                   auto* next = coordinates.mutable_data<int64_t>();
                   for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) {
                     for (int64_t column = 0; column < splits[row + 1] - splits[row]; ++column) {
                       *next++ = row;
                       *next++ = column;
                     }
                   }
                   return coordinates;
                 });
}

Value even_splits(Graph& graph, const Dim& row_count, const Dim& width) {
  return iota(graph, row_count + 1, DType::kInt64) * size_scalar(graph, width, DType::kInt64);
}

Ragged ranges(Value starts, Value limits, Value steps) {
  const DType dtype = require_same_dtype(Values{starts, limits, steps});
  if (!is_float(dtype)) require_integer(starts, "the starts");
  const DType wide = is_float(dtype) ? std::max(dtype, DType::kFloat32) : DType::kInt64;
  auto* const count = wide == DType::kFloat32   ? range_splits<float>
                      : wide == DType::kFloat64 ? range_splits<double>
                                                : range_splits<int64_t>;
  const Value splits =
      routine("RangeSplits", {cast(starts, wide), cast(limits, wide), cast(steps, wide)},
              DType::kInt64, {starts.dim(0) + 1}, count);
  const Value places = coordinates_of(splits, read_sizes(take(splits, 0, -1))[0]);
  const Value rows = take(places, 1, 0);
  return {gather(starts, rows) + gather(steps, rows) * cast(take(places, 1, 1), dtype), splits};
}

std::vector<Ragged> combinations(const std::vector<Ragged>& columns) {
  Graph& graph = columns[0].splits.graph();
  Values splits;
  for (const Ragged& column : columns) {
    graph.require_equal(columns[0].row_count(), column.row_count(),
                        "cannot combine {0} rows with {1}");
    splits.push_back(column.splits);
  }
  Types types(columns.size() + 1, {DType::kInt64, Shape{graph.fresh_size()}});
  types[0].shape = splits[0].shape();
  const Values picks = routine("Combinations", splits, types, pick_combinations);
  std::vector<Ragged> results;
  results.reserve(columns.size());
  for (const Ragged& column : columns) {
    results.push_back({gather(column.values, picks[results.size() + 1]), picks[0]});
  }
  return results;
}

Value gather_or(Value table, Value positions, Value filler) {
  require_min_rank(table, 1, "the values");
  Shape one = table.shape();
  one[0] = 1;
  return gather(concat({table, broadcast_to(filler, one)}, 0), positions);
}

}  // namespace trueshape::ops
