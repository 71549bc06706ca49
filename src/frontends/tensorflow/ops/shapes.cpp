// Ops that read a tensor's shape, or give it another.
#include <algorithm>

#include "core/ir/builtin_ops.h"
#include "core/ops/array/scatter.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"
#include "frontends/tensorflow/squeeze.h"

namespace trueshape::tensorflow {
namespace {

DType size_type(const OpCall& call) { return call.dtype("out_type", DType::kInt32); }

Values shapes_of(const OpCall& call) {
  Values shapes;
  for (const Value x : call.inputs())
    shapes.push_back(ops::sizes(call.graph(), x.shape(), size_type(call)));
  return shapes;
}

// Replaces the opaque `x` with a value of this `shape`, so that checking can continue. Negative
// sizes become free.
Value assume_shape(Value x, Shape shape, DType dtype) {
  for (Dim& size : shape) {
    if (!provably_at_least(size, 0)) size = x.graph().fresh_size();
  }
  return x.graph().add(Opaque({dtype, std::move(shape)}), {}).output();
}

DType dtype_of_input(const OpCall& call) {
  return call.has("T") ? call.dtype("T") : call[0].dtype();
}

Value reshape(const OpCall& call) {
  // A scalar is accepted as a shape of one axis.
  Shape shape =
      integers_operand(call[1].rank() == 0 ? ops::reshape(call[1], {1}) : call[1], "the shape");
  for (const Dim& size : shape) call.graph().require_at_least(size, -1, "a size cannot be {0}");
  if (call[0].is_opaque()) return assume_shape(call[0], std::move(shape), dtype_of_input(call));
  return ops::reshape(call[0], std::move(shape));
}

Value ensure_shape(const OpCall& call) {
  const Value x = call[0];
  const DeclaredShape wanted = call.shape("shape");
  if (!wanted) return x;
  if (x.is_opaque()) return assume_shape(x, to_shape(*wanted), dtype_of_input(call));
  require_rank(x, static_cast<int>(wanted->size()), "the input");
  Shape shape = x.shape();
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if ((*wanted)[axis] < 0) continue;
    shape[axis] =
        call.graph().require_equal(shape[axis], (*wanted)[axis], "a size of {0} must be {1}");
  }
  return ops::reshape(x, std::move(shape));
}

Value squeeze(const OpCall& call) {
  const Value x = call[0];
  const ops::Axes named = call.integers("squeeze_dims", {});
  ops::Axes axes;
  for (const int64_t axis : named) {
    if (std::ranges::count(axes, x.resolve_axis(axis)) == 0) axes.push_back(x.resolve_axis(axis));
  }
  return named.empty() ? squeeze_all(x, SizeGuess::kAboveOne) : ops::squeeze(x, axes);
}

Value expand_dims(const OpCall& call) {
  return ops::expand_dims(call[0], constant_integer(ops::reshape(call[1], {}), "the axis"));
}

Value transpose(const OpCall& call) {
  require_rank(call[1], 1, "the order of axes");
  const ops::Axes order = constant_integers(call[1], "the order of axes");
  const Value x =
      ops::transpose(with_rank(call[0], std::ssize(order), dtype_of_input(call)), order);
  const bool conjugates = call.op() == "ConjugateTranspose" && x.dtype() == DType::kComplex64;
  return conjugates ? ops::unary(ops::Unary::Function::kConjugate, x) : x;
}

Value invert_permutation(const OpCall& call) {
  const Value order = call[0];
  require_rank(order, 1, "the permutation");
  const Value positions = ops::iota(call.graph(), order.dim(0), order.dtype());
  const Value gaps = ops::full(call.graph(), order.dtype(), order.shape(), -1);
  const Value inverse = ops::scatter(ops::Scatter::Function::kReplace, gaps, order, positions);
  // A repeated element leaves a -1 in `inverse`, which this gather rejects.
  return ops::gather(positions, inverse);
}

Value broadcast_arguments(const OpCall& call) {
  const Shape first = shape_operand(call[0], "a shape");
  const Shape shape = broadcast_shapes(call.graph(), first, shape_operand(call[1], "a shape"));
  return ops::sizes(call.graph(), shape, call[0].dtype());
}

}  // namespace

void add_shape_ops(OpTable& table) {
  table.add("Shape ShapeN", shapes_of);
  table.add("Size", [](const OpCall& call) {
    return ops::size_scalar(call.graph(), product(call[0].shape()), size_type(call));
  });
  table.add("Rank", [](const OpCall& call) {
    return ops::scalar(call.graph(), DType::kInt32, call[0].rank());
  });
  table.add("Reshape", reshape);
  table.add("EnsureShape", ensure_shape);
  table.add("Squeeze", squeeze);
  table.add("ExpandDims", expand_dims);
  table.add("Transpose ConjugateTranspose", transpose);
  table.add("InvertPermutation", invert_permutation);
  table.add("BroadcastTo", [](const OpCall& call) {
    return ops::broadcast_to(call[0], shape_operand(call[1], "the shape"));
  });
  table.add("BroadcastArgs", broadcast_arguments);
  table.add("Tile", [](const OpCall& call) {
    return ops::tile(call[0], shape_operand(call[1], "the multiples"));
  });
}

}  // namespace trueshape::tensorflow
