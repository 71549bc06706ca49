// Reading and writing stacks of matrices through transposes.
#pragma once

#include "core/ops/array/movement.h"
#include "engine/cpu/epilogue.h"
#include "engine/passes/fusion/fusion.h"

namespace trueshape::passes {

// A tensor's axes in the order that a product sees them: batch axes, rows, columns.
class AxisOrder {
 public:
  // Axis i of the product's view is axis order[i] of the tensor.
  explicit AxisOrder(ops::Axes order) : order_(std::move(order)) {}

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
  Batch(const AxisOrder& axis_order, Tensor& result) : axis_order_(axis_order), result_(result) {}

  int64_t rows() const { return axis_order_.extent(result_, -2); }
  int64_t columns() const { return axis_order_.extent(result_, -1); }
  int64_t size() const { return result_.size() / std::max<int64_t>(rows() * columns(), 1); }

  cpu::View matrix(const AxisOrder& axis_order, const Tensor& operand, int64_t index) const;
  cpu::Region result(int64_t index) const;

 private:
  int64_t offset(const AxisOrder& axis_order, const Tensor& tensor, int64_t index) const;

  const AxisOrder& axis_order_;
  Tensor& result_;
};

// If a transpose computes `input`, makes `input` refer to that transpose's own input. Returns the
// order in which to read the axes.
AxisOrder read_through_transpose(Fusion& fusion, Use& input, bool transposed);

// If only a transpose reads `result`, and it leaves the last axis in place, makes `result` refer to
// its output. Returns the order in which to write the axes.
AxisOrder write_through_transpose(Fusion& fusion, Value& result);

}  // namespace trueshape::passes
