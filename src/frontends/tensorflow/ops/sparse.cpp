// Ops on sparse tensors, each of which is three operands: indices, values and a dense shape.
#include "core/ops/array/sparse.h"

#include "core/base/elements.h"
#include "core/ops/array/coordinates.h"
#include "core/ops/core.h"
#include "core/ops/math/segment.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

using ops::Sparse;
using ops::Tensors;

Sparse sparse_operand(const OpCall& call) { return ops::checked_sparse(call[0], call[1], call[2]); }

Value in_strict_order(Value positions) {
  return ops::routine(
      "CheckOrder", {positions}, DType::kInt64, positions.shape(), [](const Tensors& in) {
        const std::span<const int64_t> all = in[0].values<int64_t>();
        if (const auto at = std::ranges::adjacent_find(all, std::greater_equal());
            at != all.end()) {
          fail(Code::kInvalidOp, "index {} is repeated or out of order", at - all.begin() + 1);
        }
        return in[0].clone();
      });
}

Value to_dense(const OpCall& call) {
  Value indices = call[0];
  if (indices.rank() < 2) indices = ops::reshape(indices, {product(indices.shape()), 1});
  require_rank(indices, 2, "the indices");
  if (call[2].rank() != 0) require_same_shape(call.graph(), call[2].shape(), {indices.dim(0)});
  const Shape shape = shape_operand(call[1], "the shape");
  Value positions = ops::flat_index(indices, shape);
  if (call.flag("validate_indices", true)) positions = in_strict_order(positions);
  const Value blank = ops::broadcast_to(scalar_operand(call[3], "the default"), {product(shape)});
  return ops::reshape(ops::scatter(ops::Scatter::Function::kReplace, blank, positions,
                                   ops::broadcast_to(call[2], positions.shape())),
                      shape);
}

// Returns four tensors: the new indices, the old position of each value (one past the end for an
// added value), which rows were empty, and the new position of each old value.
Tensors plan_filling(const Tensors& in) {
  const auto* indices = in[0].data<int64_t>();
  const int64_t count = in[0].extent(0);
  const int64_t rank = in[0].extent(1);
  Tensor is_empty(DType::kBool, {load<int64_t>(in[1])});
  ops::Indices lengths(is_empty.size());
  for (int64_t i = 0; i < count; ++i) {
    ops::require_index(indices[i * rank], is_empty.size());
    ++lengths[indices[i * rank]];
  }
  ops::Indices next = {0};
  for (const int64_t length : lengths) next.push_back(next.back() + std::max<int64_t>(length, 1));
  Tensor filled(DType::kInt64, {next.back(), rank});
  ops::Indices sources(next.back(), count);
  for (int64_t row = 0; row < is_empty.size(); ++row) {
    is_empty.mutable_data<bool>()[row] = lengths[row] == 0;
    filled.mutable_data<int64_t>()[next[row] * rank] = row;
  }
  ops::Indices places;
  for (int64_t i = 0; i < count; ++i) {
    const int64_t place = places.emplace_back(next[indices[i * rank]]++);
    sources[place] = i;
    copy_elements(in[0], i * rank, filled, place * rank, rank);
  }
  return {filled, ops::vector_of(sources), is_empty, ops::vector_of(places)};
}

Values fill_empty_rows(const OpCall& call) {
  const Sparse x = sparse_operand(call);
  const Dim count = call.graph().fresh_size();
  const Types types = {{DType::kInt64, Shape{count, std::ssize(x.shape)}},
                       {DType::kInt64, Shape{count}},
                       {DType::kBool, Shape{x.shape[0]}},
                       {DType::kInt64, x.values.shape()}};
  const Value rows = ops::size_scalar(call.graph(), x.shape[0], DType::kInt64);
  Values results = ops::routine("FillEmptyRows", {x.indices, rows}, types, plan_filling);
  results[1] = ops::gather_or(x.values, results[1], scalar_operand(call[3], "the default"));
  return results;
}

// SparseReshape takes no values, so dummy values stand in for them.
Values sparse_reshape(const OpCall& call) {
  Graph& graph = call.graph();
  require_rank(call[0], 2, "the indices");
  const Sparse x = ops::checked_sparse(call[0], ops::iota(graph, call[0].dim(0)), call[1]);
  Shape shape = integers_operand(call[2], "the new shape");
  graph.require_at_least(std::ssize(shape), 1, "a sparse tensor needs an axis");
  Dim given = 1;
  Dim left_open = 0;
  for (const Dim& size : shape) {
    graph.require_at_least(size, -1, "a size cannot be {0}");
    given = given * if_negative(size, 1, size);
    left_open = left_open + if_negative(size, 1, 0);
  }
  graph.require_at_least(min(given, 1), left_open, "the size -1 cannot be worked out");
  for (Dim& size : shape) size = if_negative(size, floor_div(product(x.shape), given), size);
  graph.require_equal(product(x.shape), product(shape), "cannot reshape {0} elements into {1}");
  const Values parts = ops::reshape(x, shape).parts();
  return {parts[0], parts[2]};
}

Values reorder(const OpCall& call) {
  const Sparse sorted = ops::in_row_major_order(sparse_operand(call));
  return {sorted.indices, sorted.values};
}

Values sparse_slice(const OpCall& call) {
  Graph& graph = call.graph();
  const Sparse x = sparse_operand(call);
  require_same_shape(graph, call[3].shape(), call[2].shape());
  require_same_shape(graph, call[4].shape(), call[2].shape());
  const Shape begin = ops::read_sizes(call[3]);
  Shape shape = ops::read_sizes(call[4]);
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = max(min(shape[axis], x.shape[axis] - begin[axis]), 0);
  }
  const Value moved = x.indices - call[3];
  const Value fits = ops::logical_and(ops::greater_equal(moved, 0), ops::less(moved, call[4]));
  const Value inside = ops::where(ops::reduce(ops::Reduce::Function::kAll, fits, {1}));
  return ops::pick({moved, x.values, shape}, ops::take(inside, 1, 0)).parts();
}

// The operands are all indices, then all values, then all shapes.
Values sparse_concatenate(const OpCall& call) {
  Graph& graph = call.graph();
  const int count = call.input_count() / 3;
  Shape shape = shape_operand(call[2 * count], "the dense shape");
  const int axis = resolve_axis(call.integer("concat_dim"), static_cast<int>(shape.size()));
  Shape offset(shape.size());
  Values indices;
  Values values;
  for (int i = 0; i < count; ++i) {
    Sparse part = ops::checked_sparse(call[i], call[count + i], call[2 * count + i]);
    require_same_shape(graph, call[2 * count + i].shape(), call[2 * count].shape());
    indices.push_back(part.indices + ops::sizes(graph, offset, DType::kInt64));
    values.push_back(part.values);
    offset[axis] = offset[axis] + part.shape[axis];
    shape[axis] = part.shape[axis] = offset[axis];
    shape = require_same_shape(graph, shape, part.shape);
  }
  return ops::in_row_major_order({ops::concat(indices, 0), ops::concat(values, 0), shape}).parts();
}

Value multiply(const OpCall& call) {
  const auto conjugate = [](Value x) {
    return x.dtype() == DType::kComplex64 ? ops::unary(ops::Unary::Function::kConjugate, x) : x;
  };
  const Sparse a = sparse_operand(call);
  call.graph().require_equal(std::ssize(a.shape), 2, "a matrix has {1} axes, not {0}");
  require_rank(call[3], 2, "the dense matrix");
  const int outer = call.flag("adjoint_a") ? 1 : 0;
  const Value b = call.flag("adjoint_b") ? conjugate(ops::transpose(call[3], {1, 0})) : call[3];
  call.graph().require_equal(a.shape[1 - outer], b.dim(0),
                             "cannot multiply {0} columns by {1} rows");
  const Value factors = ops::expand_dims(outer == 1 ? conjugate(a.values) : a.values, 1);
  return ops::segment(ops::Reduce::Function::kSum,
                      factors * ops::gather(b, a.coordinates(1 - outer)),
                      ops::checked_indices(a.coordinates(outer), a.shape[outer]), a.shape[outer]);
}

Value add_to_dense(const OpCall& call) {
  const Sparse x = ops::checked_sparse(ops::cast(call[0], DType::kInt64), call[1], call[2]);
  require_same_shape(call.graph(), x.shape, call[3].shape());
  return ops::scatter_nd(ops::Scatter::Function::kAdd, call[3], x.indices, x.values);
}

// The elements of the dense operand, broadcast, that lie where the sparse one has values.
Value dense_partners(const OpCall& call) {
  const Sparse x = sparse_operand(call);
  return ops::gather_nd(ops::broadcast_to(call[3], x.shape), x.indices);
}

Value reduce_sum(const OpCall& call) {
  const Sparse x = sparse_operand(call);
  std::vector<int64_t> keeps(x.shape.size(), 1);
  for (const int64_t axis : constant_integers(call[3], "the axes")) {
    keeps[resolve_axis(axis, static_cast<int>(keeps.size()))] = 0;
  }
  Shape with_ones;
  Shape kept;
  for (size_t axis = 0; axis < keeps.size(); ++axis) {
    with_ones.push_back(keeps[axis] == 1 ? x.shape[axis] : 1);
    if (keeps[axis] == 1) kept.push_back(x.shape[axis]);
  }
  const Value places = x.indices * ops::constant(call.graph(), ops::vector_of(keeps));
  const Value sums = ops::segment(ops::Reduce::Function::kSum, x.values,
                                  ops::flat_index(places, with_ones), product(kept));
  return ops::reshape(sums, call.flag("keep_dims") ? with_ones : kept);
}

}  // namespace

void add_sparse_ops(OpTable& table) {
  table.add("SparseToDense", to_dense);
  table.add("SparseFillEmptyRows", fill_empty_rows);
  table.add("SparseReshape", sparse_reshape);
  table.add("SparseReorder", reorder);
  table.add("SparseSlice", sparse_slice);
  table.add("SparseConcat", sparse_concatenate);
  table.add("SparseTensorDenseMatMul", multiply);
  table.add("SparseTensorDenseAdd", add_to_dense);
  table.add("SparseDenseCwiseAdd",
            [](const OpCall& call) { return call[1] + dense_partners(call); });
  table.add("SparseDenseCwiseMul",
            [](const OpCall& call) { return call[1] * dense_partners(call); });
  table.add("SparseDenseCwiseDiv",
            [](const OpCall& call) { return call[1] / dense_partners(call); });
  table.add("SparseReduceSum", reduce_sum);
}

}  // namespace trueshape::tensorflow
