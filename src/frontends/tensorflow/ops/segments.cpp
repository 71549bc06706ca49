// Ops that reduce rows by segment, and ops that count values.
#include "core/ops/array/ragged.h"
#include "core/ops/array/sparse.h"
#include "core/ops/core.h"
#include "core/ops/math/segment.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

using Fold = ops::Reduce::Function;

// The reduction that the op's name specifies. A mean starts as a sum.
Fold fold_of(const OpCall& call) {
  if (call.op().ends_with("Prod")) return Fold::kProduct;
  if (call.op().ends_with("Min")) return Fold::kMin;
  return call.op().ends_with("Max") ? Fold::kMax : Fold::kSum;
}

bool is_named(const OpCall& call, std::string_view part) {
  return call.op().find(part) != std::string_view::npos;
}

// The number of segments, which is the largest id plus one.
Dim segments_in(Value ids) {
  const Value last = ops::reduce(Fold::kMax, ops::cast(ids, DType::kInt64), {0});
  return ops::read_sizes(ops::maximum(last, -1) + 1)[0];
}

// Reduces segments whose ids are sorted. An empty segment gives 0, or 1 in a product.
Value fold_sorted(const OpCall& call, Value data, Value ids, std::optional<Dim> given_count) {
  require_min_rank(data, 1, "the data");
  ops::require_indices(ids, 1, "the segment ids");
  const Dim count = given_count ? *given_count : segments_in(ids);
  const Value sizes = along_axis(ops::row_lengths(ops::splits_of_rows(ids, count)), 0, data.rank());
  const Fold fold = fold_of(call);
  const Value totals = ops::segment(fold, data, ids, count);
  const Value divisors = ops::cast(ops::maximum(sizes, 1), data.dtype());
  if (is_named(call, "Mean")) return totals / divisors;
  if (is_named(call, "SqrtN")) return totals / ops::sqrt(divisors);
  // Using `sizes` here also makes a run check that the ids are sorted.
  return ops::select(ops::greater(sizes, 0), totals, fold == Fold::kProduct ? 1 : 0);
}

Value fold_unsorted(const OpCall& call) {
  return ops::segment(fold_of(call), call[0], call[1],
                      size_operand(call[2], "the number of segments"));
}

Value fold_picked(const OpCall& call) {
  ops::require_indices(call[1], 1, "the indices");
  std::optional<Dim> count;
  if (call.input_count() > 3) count = size_operand(call[3], "the number of segments");
  return fold_sorted(call, ops::gather(call[0], call[1]), call[2], count);
}

// Weights that are empty stand for ones.
Value weights_for(Value values, Value weights) {
  require_number(weights, "the weights");
  if (product(weights.shape()) == 0) return ops::scalar_like(weights, 1);
  require_same_shape(values.graph(), values.shape(), weights.shape());
  return weights;
}

// In binary output, a bin says only whether its value occurs.
Value count_with(const OpCall& call, Value values, Value weights,
                 FunctionRef<Value(Value weights)> count) {
  weights = weights_for(values, weights);
  if (!call.flag("binary_output")) return count(weights);
  return ops::minimum(count(ops::scalar_like(weights, 1)), 1);
}

Value bincount(const OpCall& call) {
  const Dim bins = size_operand(call[1], "the number of bins");
  const bool keeps_rows = call.op() == "DenseBincount" && call[0].rank() > 1;
  if (keeps_rows) require_rank(call[0], 2, "the input");
  const Shape shape = keeps_rows ? call[0].shape() : Shape{product(call[0].shape())};
  const Value values = ops::reshape(call[0], shape);
  const Value given = keeps_rows ? call[2] : ops::reshape(call[2], {product(call[2].shape())});
  return count_with(call, values, given,
                    [&](Value weights) { return ops::bincount(values, weights, bins); });
}

// Counts a vector of values, each into the row that `rows` gives it.
Value bincount_by_rows(const OpCall& call, Value rows, const Dim& row_count) {
  Graph& graph = call.graph();
  require_rank(call[1], 1, "the values");
  const Dim bins = size_operand(call[-2], "the number of bins");
  const Value width = ops::size_scalar(graph, bins, DType::kInt64);
  const Value values =
      ops::cast(ops::checked_indices(call[1], Interval::kUnbounded), DType::kInt64);
  require_same_shape(graph, rows.shape(), values.shape());
  const Value ids = ops::select(ops::less(values, width),
                                ops::checked_indices(rows, row_count) * width + values, -1);
  return count_with(call, values, call[-1], [&](Value weights) {
    const Value each = ops::broadcast_to(weights, values.shape());
    return ops::reshape(ops::segment(Fold::kSum, each, ids, row_count * bins), {row_count, bins});
  });
}

Value sparse_bincount(const OpCall& call) {
  const Shape shape = ops::checked_sparse(call[0], call[1], call[2]).shape;
  const Value rows = ops::take(call[0], 1, 0);
  if (shape.size() != 1) return bincount_by_rows(call, rows, shape[0]);
  return ops::take(bincount_by_rows(call, ops::zeros_like(rows), 1), 0, 0);
}

Value ragged_bincount(const OpCall& call) {
  const ops::Ragged rows = {call[1], call[0]};
  return bincount_by_rows(call, ops::take(ops::coordinates_of(rows), 1, 0), rows.row_count());
}

}  // namespace

void add_segment_ops(OpTable& table) {
  table.add("SegmentSum SegmentMean SegmentProd SegmentMin SegmentMax",
            [](const OpCall& call) { return fold_sorted(call, call[0], call[1], std::nullopt); });
  table.add("UnsortedSegmentSum UnsortedSegmentProd UnsortedSegmentMin UnsortedSegmentMax",
            fold_unsorted);
  table.add(
      "SparseSegmentSum SparseSegmentMean SparseSegmentSqrtN SparseSegmentSumWithNumSegments "
      "SparseSegmentMeanWithNumSegments SparseSegmentSqrtNWithNumSegments",
      fold_picked);
  table.add("Bincount DenseBincount", bincount);
  table.add("SparseBincount", sparse_bincount);
  table.add("RaggedBincount", ragged_bincount);
}

}  // namespace trueshape::tensorflow
