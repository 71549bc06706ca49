// Reading and writing stacks of matrices through transposes.
#pragma once

#include "core/ops/array/movement.h"
#include "engine/cpu/epilogue.h"
#include "engine/passes/fusion/fusion.h"

namespace trueshape::compiler {

// A tensor's axes in the order that a product sees them: batch axes, rows, columns.
class Arrangement {
 public:
  // Axis i of the product's view is axis order[i] of the tensor.
  explicit Arrangement(ops::Axes order) : order_(std::move(order)) {}

  void transpose() { std::swap(order_.back(), order_.end()[-2]); }

  // A negative axis counts from the back; one that the tensor lacks has size one.
  int64_t extent(const Tensor& tensor, int from_back) const;
  // The stride is zero along an axis of size one, so that the axis broadcasts.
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

// If a transpose computes `input`, makes `input` refer to that transpose's own input. Returns the
// order in which to read the axes.
Arrangement read_through_transpose(Fusion& fusion, Use& input, bool transposed);

// If only a transpose reads `result`, and it leaves the last axis in place, makes `result` refer to
// its output. Returns the order in which to write the axes.
Arrangement write_through_transpose(Fusion& fusion, Value& result);

}  // namespace trueshape::compiler
