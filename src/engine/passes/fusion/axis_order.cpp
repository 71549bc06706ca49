#include "engine/passes/fusion/axis_order.h"

#include "engine/passes/tuned/tuned_op.h"

namespace trueshape::passes {

int64_t AxisOrder::extent(const Tensor& tensor, int from_back) const {
  return from_back + std::ssize(order_) < 0 ? 1 : tensor.extent(order_.end()[from_back]);
}

int64_t AxisOrder::stride(const Tensor& tensor, int from_back) const {
  if (extent(tensor, from_back) == 1) return 0;
  return extents_between(tensor, order_.end()[from_back] + 1, tensor.rank());
}

int64_t Batch::offset(const AxisOrder& axis_order, const Tensor& tensor, int64_t index) const {
  int64_t offset = 0;
  for (int axis = -3; index > 0; --axis) {
    const int64_t extent = axis_order_.extent(result_, axis);
    offset += index % extent * axis_order.stride(tensor, axis);
    index /= extent;
  }
  return offset;
}

cpu::View Batch::matrix(const AxisOrder& axis_order, const Tensor& operand, int64_t index) const {
  return {operand.data<float>() + offset(axis_order, operand, index),
          axis_order.stride(operand, -2), axis_order.stride(operand, -1)};
}

cpu::Region Batch::result(int64_t index) const {
  return {result_.mutable_data<float>() + offset(axis_order_, result_, index),
          axis_order_.stride(result_, -2)};
}

// A transpose with several readers is not taken here. It is removed as dead once all its readers
// bypass it.
AxisOrder read_through_transpose(Fusion& fusion, Use& input, bool transposed) {
  AxisOrder axis_order(ops::axis_range(0, input.value().rank()));
  Node& source = input.value().node();
  if (const auto* transpose = source.as<ops::Transpose>(); transpose && fusion.is_free(source)) {
    axis_order = AxisOrder(transpose->order);
    if (fusion.uses().only(input.value())) fusion.take(source);
    input = {&source, 0};
  }
  if (transposed) axis_order.transpose();
  return axis_order;
}

AxisOrder write_through_transpose(Fusion& fusion, Value& result) {
  ops::Axes order = ops::axis_range(0, result.rank());
  const Use use = fusion.free_use(result);
  const auto* transpose = use ? use.node->as<ops::Transpose>() : nullptr;
  if (transpose && transpose->order.back() == order.back()) {
    for (int axis = 0; axis < result.rank(); ++axis) order[transpose->order[axis]] = axis;
    result = use.node->output();
    fusion.take(*use.node);
  }
  return AxisOrder(order);
}

}  // namespace trueshape::passes
