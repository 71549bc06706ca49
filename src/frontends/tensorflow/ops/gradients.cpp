// The ops of TensorFlow's own backward passes. Inference graphs use them to compute saliency or
// forces.
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"
#include "frontends/tensorflow/ops/windows.h"

namespace trueshape::tensorflow {
namespace {

struct Derivative {
  std::string_view op;
  // Given the op's two operands.
  Value (*apply)(Value, Value);
};

Value selu_gradient(Value dy, Value y) {
  constexpr double kScale = 1.0507009873554805;
  constexpr double kScaledAlpha = 1.7580993408473768;
  return dy * ops::select(ops::less(y, 0), y + kScaledAlpha, kScale);
}

Value where_true(Value truth, Value dy) { return dy * ops::cast(truth, dy.dtype()); }

constexpr Derivative kDerivatives[] = {
    {"EluGrad", [](Value dy, Value y) { return dy * (ops::minimum(y, 0) + 1); }},
    {"ReciprocalGrad InvGrad", [](Value y, Value dy) { return dy * -ops::square(y); }},
    {"Relu6Grad",
     [](Value dy, Value x) {
       return where_true(ops::logical_and(ops::greater(x, 0), ops::less(x, 6)), dy);
     }},
    {"ReluGrad", [](Value dy, Value x) { return where_true(ops::greater(x, 0), dy); }},
    {"RsqrtGrad", [](Value y, Value dy) { return dy * (ops::square(y) * y * -0.5); }},
    {"SeluGrad", selu_gradient},
    {"SigmoidGrad", [](Value y, Value dy) { return dy * (y * (1 - y)); }},
    {"SoftplusGrad", [](Value dy, Value x) { return dy * ops::sigmoid(x); }},
    {"SoftsignGrad", [](Value dy, Value x) { return dy / ops::square(ops::abs(x) + 1); }},
    {"SqrtGrad", [](Value y, Value dy) { return dy * (0.5 / y); }},
    {"TanhGrad", [](Value y, Value dy) { return dy * (1 - ops::square(y)); }},
};

Value apply(const Derivative& derivative, const OpCall& call) {
  if (call[0].dtype() == DType::kComplex64)
    fail(Code::kUnsupportedOp, "complex gradients are not supported");
  require_same_shape(call.graph(), call[0].shape(), call[1].shape());
  return derivative.apply(call[0], call[1]);
}

Value leaky_relu_gradient(const OpCall& call) {
  require_same_shape(call.graph(), call[0].shape(), call[1].shape());
  return ops::select(ops::greater(call[1], 0), call[0], call[0] * call.real("alpha", 0.2F));
}

Value bias_gradient(const OpCall& call) {
  require_min_rank(call[0], 2, "the gradient");
  return ops::sum(DataFormat(call).to_core(call[0]), ops::axis_range(0, call[0].rank() - 1));
}

// The operands are the gradient, x, the scale, and the mean and variance that were used.
Values batch_norm_gradient(const OpCall& call) {
  const DataFormat format(call);
  const int rank = call.text("data_format", "").size() == 5 ? 5 : 4;
  const Value scale = call[2];
  const Value dy = ops::cast(format.to_core(with_rank(call[0], rank)), scale.dtype());
  const Value x = ops::cast(format.to_core(with_rank(call[1], rank)), scale.dtype());
  require_same_shape(call.graph(), dy.shape(), x.shape());
  for (int i = 2; i < 5; ++i) require_same_shape(call.graph(), call[i].shape(), {x.dim(-1)});
  const ops::Axes axes = ops::axis_range(0, rank - 1);
  const Value factor = ops::rsqrt(call[4] + call.real("epsilon", 1e-4));
  const Value y = (x - call[3]) * factor;
  const Value through =
      call.flag("is_training", true) ? dy - ops::mean(dy, axes) - y * ops::mean(dy * y, axes) : dy;
  const Value dx = ops::cast(through * (scale * factor), call[0].dtype());
  return {format.from_core(dx), ops::sum(dy * y, axes), ops::sum(dy, axes)};
}

// For each of two shapes that broadcast, the axes over which its gradient is summed.
Values broadcast_axes(const OpCall& call) {
  Graph& graph = call.graph();
  const Shape first = shape_operand(call[0], "a shape");
  const Shape second = shape_operand(call[1], "a shape");
  const size_t rank = broadcast_shapes(graph, first, second).size();
  Values results;
  for (const Shape& own : {first, second}) {
    const Shape padded = joined({Shape(rank - own.size(), 1), own});
    Shape axes;
    for (size_t axis = 0; axis < rank && first != second; ++axis) {
      // A size must be a constant, to tell whether it is broadcast, unless both shapes share it.
      const size_t back = rank - axis;
      const bool is_shared = back <= std::min(first.size(), second.size()) &&
                             first.end()[-back] == second.end()[-back];
      if (!is_shared && !padded[axis].is_constant())
        require_constant(ops::sizes(graph, {padded[axis]}), "a size");
      if (padded[axis] == 1) axes.emplace_back(axis);
    }
    results.push_back(ops::sizes(graph, axes, call[0].dtype()));
  }
  return results;
}

// Where each of the parts of a concatenation begins.
Values offsets_of_parts(const OpCall& call) {
  Shape expected = shape_operand(call[1], "a shape");
  const int axis = resolve_axis(constant_integer(scalar_operand(call[0], "the axis"), "the axis"),
                                std::ssize(expected));
  Shape offset(expected.size());
  Values offsets;
  for (const Value part : std::span(call.inputs()).subspan(1)) {
    const Shape shape = shape_operand(part, "a shape");
    if (shape.size() == expected.size()) expected[axis] = shape[axis];
    require_same_shape(call.graph(), shape, expected);
    offsets.push_back(ops::sizes(call.graph(), offset, part.dtype()));
    offset[axis] = offset[axis] + shape[axis];
  }
  return offsets;
}

}  // namespace

void add_gradient_ops(OpTable& table) {
  for (const Derivative& derivative : kDerivatives) {
    table.add(derivative.op, [&derivative](const OpCall& call) { return apply(derivative, call); });
  }
  table.add("LeakyReluGrad", leaky_relu_gradient);
  table.add("BiasAddGrad", bias_gradient);
  table.add("FusedBatchNormGrad FusedBatchNormGradV2 FusedBatchNormGradV3", batch_norm_gradient);
  table.add("BroadcastGradientArgs", broadcast_axes);
  table.add("ConcatOffset", offsets_of_parts);
}

}  // namespace trueshape::tensorflow
