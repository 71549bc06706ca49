#include "core/ops/array/sparse.h"

#include "core/ops/array/coordinates.h"
#include "core/ops/array/sort.h"
#include "core/ops/core.h"

namespace trueshape::ops {

Values Sparse::parts() const {
  return {indices, values, sizes(values.graph(), shape, DType::kInt64)};
}

Value Sparse::coordinates(int axis) const { return take(indices, 1, axis); }

Sparse checked_sparse(Value indices, Value values, Value shape) {
  Graph& graph = indices.graph();
  require_type(indices, DType::kInt64, "the indices");
  require_rank(indices, 2, "the indices");
  require_rank(values, 1, "the values");
  require_rank(shape, 1, "the dense shape");
  graph.require_equal(indices.dim(0), values.dim(0), "there are {0} indices, but {1} values");
  const Dim rank = graph.require_equal(indices.dim(1), shape.dim(0),
                                       "the indices address {0} axes, but the dense shape has {1}");
  graph.require_at_least(rank, 1, "a sparse tensor needs an axis");
  return {indices, values, read_sizes(reshape(shape, {rank}))};
}

Sparse sparse_of(const Ragged& rows) {
  return {coordinates_of(rows), rows.values, {rows.row_count(), longest_row(rows)}};
}

Ragged rows_of(const Sparse& x) { return {x.values, splits_of_rows(x.coordinates(0), x.shape[0])}; }

Sparse reshape(const Sparse& x, Shape shape) {
  const Value indices = unravel(flat_index(x.indices, x.shape), shape);
  return {indices, x.values, std::move(shape)};
}

Sparse in_row_major_order(const Sparse& x) {
  return pick(x, sort(flat_index(x.indices, x.shape)).indices);
}

Sparse pick(const Sparse& x, Value positions) {
  return {gather(x.indices, positions), gather(x.values, positions), x.shape};
}

}  // namespace trueshape::ops
