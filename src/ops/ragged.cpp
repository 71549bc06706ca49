#include "ops/ragged.h"

#include <algorithm>
#include <numeric>

#include "base/elements.h"
#include "ops/core.h"

namespace trueshape::ops {
namespace {

Value counts(Graph& graph, Shape sizes) {
  return ops::sizes(graph, std::move(sizes), DType::kInt64);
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
        for (int64_t row = 0; row < std::min(sizes[0], std::ssize(splits) - 1); ++row) {
          int64_t* first = result.mutable_data<int64_t>() + row * sizes[1];
          std::iota(first, first + std::min(sizes[1], splits[row + 1] - splits[row]), splits[row]);
        }
        return result;
      });
  return gather_or(rows.values, positions, filler);
}

Value coordinates_of(const Ragged& rows) {
  require_indices(rows.splits, 1, "the row splits");
  const Dim count = rows.values.dim(0);
  return routine("Coordinates", {rows.splits, counts(rows.splits.graph(), {count})}, DType::kInt64,
                 {count, 2}, [](const Tensors& in) {
                   const auto count = load<int64_t>(in[1]);
                   const Indices splits = checked_splits(in[0], count);
                   if (splits.back() != count) {
                     fail(Code::kShapeMismatch, "the rows hold {} of {}", splits.back(),
                          count_of(count, "value"));
                   }
                   Indices coordinates;
                   for (int64_t row = 0; row + 1 < std::ssize(splits); ++row) {
                     for (int64_t column = 0; column < splits[row + 1] - splits[row]; ++column) {
                       coordinates.insert(coordinates.end(), {row, column});
                     }
                   }
                   return make_integers(DType::kInt64, {count, 2}, coordinates);
                 });
}

Value gather_or(Value table, Value positions, Value filler) {
  require_min_rank(table, 1, "the values");
  Shape one = table.shape();
  one[0] = 1;
  return gather(concat({table, broadcast_to(filler, one)}, 0), positions);
}

}  // namespace trueshape::ops
