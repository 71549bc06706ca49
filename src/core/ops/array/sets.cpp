#include "core/ops/array/sets.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>
#include <unordered_set>

#include "core/base/bytes.h"
#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/routine.h"

namespace trueshape::ops {
namespace {

// Returns a key that is the same for equal runs of elements. A run with a NaN equals nothing, and
// has no key.
std::optional<std::string> key_of(const Tensor& x, int64_t first, int64_t count) {
  std::string key;
  for (int64_t i = first; i < first + count; ++i) {
    if (x.dtype() == DType::kString) {
      key += x.data<std::string>()[i];
      append_number(key, x.data<std::string>()[i].size());
    } else if (is_float(x.dtype())) {
      const auto value = load<double>(x, i);
      if (std::isnan(value)) return std::nullopt;
      append_number(key, value == 0 ? 0.0 : value);
    } else {
      key.append(x.data<char>() + i * size_of(x.dtype()), size_of(x.dtype()));
    }
  }
  return key;
}

void require_ordered(Value x) {
  if (!is_float(x.dtype())) require_integer(x, "the values");
}

void require_comparable(Value x) {
  if (x.dtype() != DType::kString && x.dtype() != DType::kBool) require_ordered(x);
}

// The shape of a vector whose length depends on the data, and is at most the rows of `x`.
Shape subset_shape(Value x) { return {x.graph().fresh_size({0, x.dim(0).bounds().high})}; }

template <class T>
Tensors combine_rows(SetOperation operation, const Tensors& in) {
  const std::array splits = {checked_splits(in[1], in[0].size()),
                             checked_splits(in[3], in[2].size())};
  std::vector<T> values;
  Indices bounds = {0};
  for (size_t row = 1; row < splits[0].size(); ++row) {
    const std::set<T> a(in[0].data<T>() + splits[0][row - 1], in[0].data<T>() + splits[0][row]);
    const std::set<T> b(in[2].data<T>() + splits[1][row - 1], in[2].data<T>() + splits[1][row]);
    const auto out = std::back_inserter(values);
    if (operation == SetOperation::kUnion) std::ranges::set_union(a, b, out);
    if (operation == SetOperation::kIntersection) std::ranges::set_intersection(a, b, out);
    if (operation == SetOperation::kDifference) std::ranges::set_difference(a, b, out);
    bounds.push_back(std::ssize(values));
  }
  return {vector_of(std::move(values)), vector_of(bounds)};
}

}  // namespace

Distinct distinct_rows(Value x) {
  require_comparable(x);
  const Types types = {{DType::kInt64, subset_shape(x)}, {DType::kInt64, Shape{x.dim(0)}}};
  const Values out = routine("Distinct", {x}, types, [](const Tensors& in) {
    const int64_t rows = in[0].extent(0);
    std::unordered_map<std::string, int64_t> seen;
    Indices firsts;
    Tensor groups(DType::kInt64, {rows});
    for (int64_t row = 0; row < rows; ++row) {
      const int64_t width = in[0].size() / rows;
      const int64_t next = std::ssize(firsts);
      std::optional<std::string> key = key_of(in[0], row * width, width);
      const int64_t group = key ? seen.try_emplace(std::move(*key), next).first->second : next;
      if (group == next) firsts.push_back(row);
      groups.mutable_data<int64_t>()[row] = group;
    }
    return Tensors{vector_of(firsts), groups};
  });
  return {out[0], out[1]};
}

Value set_difference_positions(Value x, Value others) {
  require_rank(x, 1, "the values");
  require_rank(others, 1, "the values to remove");
  require_same_dtype(Values{x, others});
  require_comparable(x);
  return routine("PositionsLacking", {x, others}, DType::kInt64, subset_shape(x),
                 [](const Tensors& in) {
                   std::unordered_set<std::string> present;
                   for (int64_t i = 0; i < in[1].size(); ++i) {
                     if (std::optional<std::string> key = key_of(in[1], i, 1))
                       present.insert(std::move(*key));
                   }
                   Indices positions;
                   for (int64_t i = 0; i < in[0].size(); ++i) {
                     const std::optional<std::string> key = key_of(in[0], i, 1);
                     if (!key || !present.contains(*key)) positions.push_back(i);
                   }
                   return vector_of(positions);
                 });
}

Ragged combine_sets(SetOperation operation, const Ragged& a, const Ragged& b) {
  Graph& graph = a.values.graph();
  const DType dtype = require_same_dtype(Values{a.values, b.values});
  if (dtype != DType::kString) require_integer(a.values, "the sets");
  const DType wide = dtype == DType::kString ? dtype : DType::kInt64;
  const Dim rows =
      graph.require_equal(a.row_count(), b.row_count(), "cannot pair {0} sets with {1}");
  const Values out = routine(
      "CombineSets", {cast(a.values, wide), a.splits, cast(b.values, wide), b.splits},
      {{wide, Shape{graph.fresh_size()}}, {DType::kInt64, Shape{rows + 1}}},
      std::bind_front(wide == DType::kString ? combine_rows<std::string> : combine_rows<int64_t>,
                      operation));
  return {cast(out[0], dtype), out[1]};
}

Value search_sorted(Value sorted, Value values, bool after_equals) {
  require_rank(sorted, 2, "the sorted rows");
  require_rank(values, 2, "the values");
  require_same_dtype(Values{sorted, values});
  require_ordered(values);
  values.graph().require_equal(sorted.dim(0), values.dim(0),
                               "there are {0} sorted rows, but {1} rows of values");
  return routine(
      "SearchSorted", {sorted, values}, DType::kInt64, values.shape(), [=](const Tensors& in) {
        Tensor result(DType::kInt64, in[1].extents());
        with_real_type(in[0].dtype(), [&]<class T>() {
          const std::vector<T> all = load_all<T>(in[0]);
          for (int64_t i = 0; i < result.size(); ++i) {
            const auto row =
                std::span(all).subspan(i / in[1].extent(1) * in[0].extent(1), in[0].extent(1));
            const T value = load<T>(in[1], i);
            const auto place = after_equals ? std::ranges::upper_bound(row, value)
                                            : std::ranges::lower_bound(row, value);
            result.mutable_data<int64_t>()[i] = place - row.begin();
          }
        });
        return result;
      });
}

Value bucketize(Value x, const std::vector<double>& boundaries) {
  require_ordered(x);
  if (!std::ranges::is_sorted(boundaries))
    fail(Code::kInvalidOp, "the boundaries are out of order");
  // TensorFlow keeps the boundaries as float32, so it compares integers as float32 too.
  const DType dtype = x.dtype() == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  const Tensor sorted = make_floats(DType::kFloat32, {1, std::ssize(boundaries)}, boundaries);
  const Value row = reshape(cast(x, dtype), {1, product(x.shape())});
  const Value places = search_sorted(constant(x.graph(), sorted.cast(dtype)), row, true);
  return reshape(cast(places, DType::kInt32), x.shape());
}

}  // namespace trueshape::ops
