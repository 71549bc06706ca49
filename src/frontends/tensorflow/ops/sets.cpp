// Ops that find values among other values.
#include "core/ops/array/sets.h"

#include "core/base/elements.h"
#include "core/ops/array/coordinates.h"
#include "core/ops/array/sparse.h"
#include "core/ops/control/assertion.h"
#include "core/ops/core.h"
#include "core/ops/math/segment.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

int axis_to_compare(const OpCall& call) {
  std::vector<int64_t> axes;
  if (call.input_count() > 1) {
    require_rank(call[1], 1, "the axis");
    axes = constant_integers(call[1], "the axis");
  }
  if (axes.size() > 1) fail(Code::kInvalidOp, "there can be one axis, not {}", axes);
  if (!axes.empty()) return call[0].resolve_axis(axes[0]);
  require_rank(call[0], 1, "the input");
  return 0;
}

Values unique(const OpCall& call) {
  const int axis = axis_to_compare(call);
  const DType dtype = call.dtype("out_idx", DType::kInt32);
  const ops::Distinct rows = ops::distinct_rows(ops::move_axis(call[0], axis, 0));
  Values results = {ops::gather(call[0], rows.firsts, axis), ops::cast(rows.groups, dtype)};
  if (call.op().starts_with("UniqueWithCounts")) {
    results.push_back(
        ops::bincount(rows.groups, ops::scalar(call.graph(), dtype, 1), rows.firsts.dim(0)));
  }
  return results;
}

Values difference(const OpCall& call) {
  const Value positions = ops::set_difference_positions(call[0], call[1]);
  return {ops::gather(call[0], positions),
          ops::cast(positions, call.dtype("out_idx", DType::kInt32))};
}

Value bound(const OpCall& call) {
  return ops::cast(ops::search_sorted(call[0], call[1], call.op() == "UpperBound"),
                   call.dtype("out_type", DType::kInt32));
}

// Values beyond the range count into the bins at its ends.
Value histogram(const OpCall& call) {
  Graph& graph = call.graph();
  require_same_shape(graph, call[1].shape(), {2});
  const Dim bins = size_operand(call[2], "the number of bins");
  graph.require_at_least(bins, 1, "a histogram cannot have {0} bins");
  const Value range = ops::cast(call[1], DType::kFloat64);
  const Value low = ops::take(range, 0, 0);
  const Value high = ops::take(range, 0, 1);
  ops::assert_that(ops::less(low, high),
                   {ops::constant(graph, make_strings({}, {"the histogram's range is empty"}))});
  const Value count = ops::size_scalar(graph, bins, DType::kFloat64);
  const Value values =
      ops::cast(ops::reshape(call[0], {product(call[0].shape())}), DType::kFloat64);
  const Value places =
      ops::minimum(ops::maximum(values - low, 0) / ((high - low) / count), count - 1);
  return ops::bincount(ops::cast(places, DType::kInt64),
                       ops::scalar(graph, call.dtype("dtype", DType::kInt32), 1), bins);
}

// The sets that lie along the last axis of a tensor, and the shape of its other axes.
struct Sets {
  ops::Ragged rows;
  Shape shape;
};

Sets sets_at(const OpCall& call, int first, bool is_sparse) {
  const Value x = call[first];
  ops::Sparse sparse;
  if (is_sparse) sparse = ops::checked_sparse(x, call[first + 1], call[first + 2]);
  Shape shape = is_sparse ? sparse.shape : x.shape();
  if (shape.size() < 2) fail(Code::kShapeMismatch, "sets need two axes or more, not {}", shape);
  const Dim width = shape.back();
  shape.pop_back();
  if (!is_sparse) {
    return {
        {ops::reshape(x, {product(x.shape())}), ops::even_splits(x.graph(), product(shape), width)},
        shape};
  }
  const Value rows = ops::flat_index(ops::narrow(x, 1, 0, std::ssize(shape)), shape);
  return {{sparse.values, ops::splits_of_rows(rows, product(shape))}, shape};
}

Values combine_sets(const OpCall& call) {
  using enum ops::SetOperation;
  constexpr ops::SetOperation kOperations[] = {kUnion, kIntersection, kDifference, kDifference};
  const int choice = choice_of(call, "set_operation", {"union", "intersection", "a-b", "b-a"});
  const bool starts_sparse = call.op().starts_with("Sparse");
  Sets a = sets_at(call, 0, starts_sparse);
  Sets b = sets_at(call, starts_sparse ? 3 : 1, !call.op().starts_with("DenseToDense"));
  const Shape shape = require_same_shape(call.graph(), a.shape, b.shape);
  if (choice == 3) std::swap(a, b);
  const ops::Sparse rows = ops::sparse_of(ops::combine_sets(kOperations[choice], a.rows, b.rows));
  return ops::reshape(rows, joined({shape, {rows.shape[1]}})).parts();
}

Value set_sizes(const OpCall& call) {
  const Sets sets = sets_at(call, 0, true);
  const Value splits = ops::combine_sets(ops::SetOperation::kUnion, sets.rows, sets.rows).splits;
  return ops::cast(ops::reshape(ops::row_lengths(splits), sets.shape), DType::kInt32);
}

}  // namespace

void add_set_ops(OpTable& table) {
  table.add("Unique UniqueV2 UniqueWithCounts UniqueWithCountsV2", unique);
  table.add("ListDiff", difference);
  table.add("DenseToDenseSetOperation DenseToSparseSetOperation SparseToSparseSetOperation",
            combine_sets);
  table.add("SetSize", set_sizes);
  table.add("LowerBound UpperBound", bound);
  table.add("Bucketize",
            [](const OpCall& call) { return ops::bucketize(call[0], call.reals("boundaries")); });
  table.add("HistogramFixedWidth", histogram);
}

}  // namespace trueshape::tensorflow
