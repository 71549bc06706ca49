// Tensors that list only some of their elements.
#pragma once

#include "core/ops/array/ragged.h"

namespace trueshape::ops {

struct Sparse {
  Value indices;  // int64 [count, rank]
  Value values;   // [count]
  Shape shape;

  // The indices, the values and the shape as tensors, in that order.
  Values parts() const;
  // Along one axis, the coordinate of each value.
  Value coordinates(int axis) const;
};

// Demands that the indices, the values and the shape agree. The rank must be at least 1.
Sparse checked_sparse(Value indices, Value values, Value shape);

Sparse sparse_of(const Ragged& rows);
// The values must be in the order of their rows.
Ragged rows_of(const Sparse& x);

// `shape` must have as many elements as the shape of `x`.
Sparse reshape(const Sparse& x, Shape shape);
Sparse in_row_major_order(const Sparse& x);
// Only the values at these positions.
Sparse pick(const Sparse& x, Value positions);

}  // namespace trueshape::ops
