// Reading and writing stacks of matrices through transposes.
#pragma once

#include "core/ops/array/movement.h"
#include "engine/cpu/epilogue.h"
#include "engine/passes/fusion/fusion.h"

namespace trueshape::compiler {

// A tensor's axes in the order that a product sees them: batch axes, rows, columns.
class Arrangement {
 public:
  // Axis i, as seen, is axis order[i] of the tensor.
  explicit Arrangement(ops::Axes order) : order_(std::move(order)) {}

  void transpose() { std::swap(order_.back(), order_.end()[-2]); }

  // A negative axis counts from the back; one that the tensor lacks has size one.
  int64_t extent(const Tensor& tensor, int from_back) const;
  // Zero along an axis of size one, which may be broadcast.
  int64_t stride(const Tensor& tensor, int from_back) const;

 private:
  ops::Axes order_;
};

// The batch axes of a result, along which its operands are broadcast.
class Batch {
 public:
  Batch(const Arrangement& arrangement, Tensor& result)
      : arrangement_(arrangement), result_(result) {}

  int64_t rows() const { return arrangement_.extent(result_, -2); }
  int64_t columns() const { return arrangement_.extent(result_, -1); }
  int64_t size() const { return result_.size() / std::max<int64_t>(rows() * columns(), 1); }

  kernels::View matrix(const Arrangement& arrangement, const Tensor& operand, int64_t index) const;
  kernels::Region result(int64_t index) const;

 private:
  int64_t offset(const Arrangement& arrangement, const Tensor& tensor, int64_t index) const;

  const Arrangement& arrangement_;
  Tensor& result_;
};

// Moves `input` back past the transpose that makes it, if there is one.
Arrangement read_through_transpose(Fusion& fusion, Use& input, bool transposed);

// Moves `result` on past the transpose that reads it, if that leaves the columns side by side.
Arrangement write_through_transpose(Fusion& fusion, Value& result);

}  // namespace trueshape::compiler
