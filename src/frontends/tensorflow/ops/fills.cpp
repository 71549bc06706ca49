// Ops that make a tensor from a few numbers.
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

Value fill(const OpCall& call) {
  // A scalar is accepted as a shape of one axis.
  const Value sizes = call[0].rank() == 0 ? ops::reshape(call[0], {1}) : call[0];
  const Shape shape = shape_operand(sizes, "the shape");
  return ops::broadcast_to(lenient_scalar_operand(call[1], "the value"), shape);
}

Value ones_like(const OpCall& call) {
  return ops::full(call.graph(), call[0].dtype(), call[0].shape(), 1);
}

Value zeros(const OpCall& call) {
  const Value zero = ops::zero(call.graph(), call.dtype(call.op() == "Empty" ? "dtype" : "T"));
  return ops::broadcast_to(zero, shape_operand(call[0], "the shape"));
}

Value ones(const OpCall& call) {
  return ops::full(call.graph(), call.dtype("T"), shape_operand(call[0], "the shape"), 1);
}

// How many steps of `step` it takes to cover `span`.
Dim count_steps(Value span, Value step) {
  constexpr const char* kWrongWay = "the step of a range must lead from its start to its limit";
  Graph& graph = span.graph();
  if (is_integer(span.dtype())) {
    Dim distance = ops::read_integers(span)[0];
    Dim stride = ops::read_integers(step)[0];
    distance = if_negative(stride, -distance, distance);
    stride = max(stride, -stride);
    graph.require_at_least(stride, 1, "the step of a range cannot be 0");
    graph.require_at_least(distance, 0, kWrongWay);
    return ceil_div(distance, stride);
  }
  // A step of zero gives an infinity or a NaN, which casts to the lowest integer and is rejected.
  const Value steps = span / step;
  const Value bounds = ops::stack({ops::floor(steps), ops::ceil(steps)}, 0);
  const Shape counts = ops::read_integers(ops::cast(bounds, DType::kInt64));
  graph.require_at_least(counts[0], 0, kWrongWay);
  return max(counts[1], 0);
}

Value range(const OpCall& call) {
  const Value start = lenient_scalar_operand(call[0], "the start");
  const Value limit = lenient_scalar_operand(call[1], "the limit");
  const Value step = lenient_scalar_operand(call[2], "the step");
  // TensorFlow counts the steps in double precision.
  const DType wide = is_float(start.dtype()) ? DType::kFloat64 : start.dtype();
  const Dim length = count_steps(ops::cast(limit - start, wide), ops::cast(step, wide));
  return ops::iota(call.graph(), max(length, 0), start.dtype()) * step + start;
}

Value evenly_spaced(const OpCall& call) {
  Graph& graph = call.graph();
  const Value start = scalar_operand(call[0], "the start");
  const Value stop = scalar_operand(call[1], "the stop");
  const Dim count = size_operand(call[2], "the count");
  graph.require_at_least(count, 1, "cannot space {0} numbers");
  const Value gaps = ops::size_scalar(graph, max(count - 1, 1));
  const Value step = (stop - start) / ops::cast(gaps, start.dtype());
  const Value positions = ops::iota(graph, count);
  const Value values = ops::cast(positions, start.dtype()) * step + start;
  return ops::select(ops::equal(positions, gaps), stop, values);
}

Value one_hot(const OpCall& call) {
  require_integer(call[0], "the indices");
  const int64_t axis = call.integer("axis", -1);
  if (axis < -1) fail(Code::kInvalidOp, "the axis cannot be {}", axis);
  const DType wide = call[0].dtype() == DType::kInt32 ? DType::kInt32 : DType::kInt64;
  const Value indices = ops::expand_dims(ops::cast(call[0], wide), axis);
  const Value classes = ops::iota(call.graph(), size_operand(call[1], "the depth"), wide);
  return ops::select(ops::equal(indices, along_axis(classes, axis, indices.rank())),
                     scalar_operand(call[2], "the on value"),
                     scalar_operand(call[3], "the off value"));
}

}  // namespace

void add_fill_ops(OpTable& table) {
  table.add("Fill", fill);
  table.add("ZerosLike", [](const OpCall& call) { return ops::zeros_like(call[0]); });
  table.add("OnesLike", ones_like);
  table.add("Zeros Empty", zeros);
  table.add("Ones", ones);
  table.add("Range", range);
  table.add("LinSpace", evenly_spaced);
  table.add("OneHot", one_hot);
}

}  // namespace trueshape::tensorflow
