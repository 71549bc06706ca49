// Ops on ragged tensors: flat values, and for each ragged axis the splits of its rows.
#include "core/ops/array/ragged.h"

#include "core/ops/array/sparse.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

constexpr int kFirstPartition = 3;

// The splits of each axis of RaggedTensorToTensor's input, outermost first.
Values splits_of_partitions(const OpCall& call) {
  Values all;
  std::optional<Dim> rows;
  int operand = kFirstPartition;
  for (const std::string& type : call.texts("row_partition_types")) {
    const Value partition = call[operand++];
    if (type == "FIRST_DIM_SIZE" && operand == kFirstPartition + 1) {
      rows = size_operand(partition, "the number of rows");
    } else if (type == "ROW_SPLITS") {
      all.push_back(partition);
      rows.reset();
    } else if (type == "VALUE_ROWIDS" && (rows || !all.empty())) {
      if (!rows) rows = ops::read_sizes(ops::take(all.back(), 0, -1))[0];
      all.push_back(ops::splits_of_rows(partition, *rows));
      rows = partition.dim(0);
    } else {
      fail(Code::kInvalidOp, "the rows cannot be partitioned by {} here", type);
    }
  }
  if (all.empty()) fail(Code::kInvalidOp, "the rows are not partitioned");
  return all;
}

// A size of -1 means as large as the data needs. A scalar shape means -1 for every axis.
Value to_tensor(const OpCall& call) {
  const Values splits = splits_of_partitions(call);
  Value dense = call[1];
  require_min_rank(dense, 1, "the values");
  const auto levels = std::ssize(splits);
  const Shape wanted = call[0].rank() == 0 ? Shape(levels + dense.rank(), -1)
                                           : integers_operand(call[0], "the shape");
  if (std::ssize(wanted) != levels + dense.rank()) {
    fail(Code::kShapeMismatch, "{} is no shape of {} axes", wanted, levels + dense.rank());
  }
  for (const Dim& size : wanted) call.graph().require_at_least(size, -1, "a size cannot be {0}");
  for (int axis = 1; axis < dense.rank(); ++axis) {
    const Dim& size = wanted[levels + axis];
    call.graph().require_equal(if_negative(size, dense.dim(axis), size), dense.dim(axis),
                               "the shape asks for {0} where the values have {1}");
  }
  const Value filler = ops::broadcast_to(call[2], part_of(dense.shape(), 1));
  for (int64_t level = levels; level-- > 0;) {
    const ops::Ragged rows = {dense, splits[level]};
    Dim width = wanted[level + 1];
    if (!provably_at_least(width, 0)) width = if_negative(width, ops::longest_row(rows), width);
    const Dim count = level == 0 ? wanted[0] : -1;
    dense = ops::to_dense(rows, filler, width, if_negative(count, rows.row_count(), count));
  }
  return dense;
}

// The operands before the last `others` are splits.
Values leading_splits(const OpCall& call, int others) {
  if (call.input_count() <= others) fail(Code::kInvalidOp, "the rows are not partitioned");
  Values splits(call.inputs().begin(), call.inputs().end() - others);
  for (const Value level : splits) ops::require_indices(level, 1, "the row splits");
  return splits;
}

Values to_sparse(const OpCall& call) {
  Graph& graph = call.graph();
  const Values splits = leading_splits(call, 1);
  const Value values = call[-1];
  require_min_rank(values, 1, "the values");
  Shape shape = {ops::Ragged{values, splits[0]}.row_count()};
  Value indices = ops::expand_dims(ops::iota(graph, shape[0], DType::kInt64), 1);
  const auto descend = [&](Value level, const Dim& count, const Dim& width) {
    const Value places = ops::coordinates_of(level, count);
    indices = ops::concat(
        {ops::gather(indices, ops::take(places, 1, 0)), ops::narrow(places, 1, 1, 1)}, 1);
    shape.push_back(width);
  };
  for (size_t i = 0; i < splits.size(); ++i) {
    descend(splits[i], i + 1 < splits.size() ? splits[i + 1].dim(0) - 1 : values.dim(0),
            ops::longest_row({values, splits[i]}));
  }
  for (const Dim& width : part_of(values.shape(), 1)) {
    descend(ops::even_splits(graph, indices.dim(0), width), indices.dim(0) * width, width);
  }
  return ops::Sparse{indices, ops::reshape(values, {indices.dim(0)}), shape}.parts();
}

Values ragged_range(const OpCall& call) {
  std::optional<Shape> shape;
  for (int i = 0; i < 3; ++i) {
    if (call[i].rank() == 0) continue;
    require_rank(call[i], 1, "the bounds and the steps");
    shape = require_same_shape(call.graph(), shape.value_or(call[i].shape()), call[i].shape());
  }
  const auto each = [&](int i) { return ops::broadcast_to(call[i], shape.value_or(Shape{1})); };
  const ops::Ragged rows = ops::ranges(each(0), each(1), each(2));
  return {ops::cast(rows.splits, call.dtype("Tsplits", DType::kInt64)), rows.values};
}

Values ragged_gather(const OpCall& call) {
  const Values splits = leading_splits(call, 2);
  const Shape& shape = call[-1].shape();
  Values results;
  for (int axis = 1; axis < std::ssize(shape); ++axis) {
    results.push_back(
        ops::even_splits(call.graph(), product(part_of(shape, 0, axis)), shape[axis]));
  }
  Value picks = ops::reshape(call[-1], {product(shape)});
  for (const Value level : splits) {
    const Value starts = ops::gather(level, picks);
    const ops::Ragged rows =
        ops::ranges(starts, ops::gather(level, picks + 1), ops::zeros_like(starts) + 1);
    // A scalar index takes away the outermost axis.
    if (!shape.empty() || level != splits[0]) results.push_back(rows.splits);
    picks = rows.values;
  }
  for (Value& level : results) level = ops::cast(level, splits[0].dtype());
  results.push_back(ops::gather(call[-2], picks));
  return results;
}

}  // namespace

void add_ragged_ops(OpTable& table) {
  table.add("RaggedTensorToTensor", to_tensor);
  table.add("RaggedTensorToSparse", to_sparse);
  table.add("RaggedRange", ragged_range);
  table.add("RaggedGather", ragged_gather);
}

}  // namespace trueshape::tensorflow
