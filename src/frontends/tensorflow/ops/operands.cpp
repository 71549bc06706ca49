#include "frontends/tensorflow/ops/operands.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/ops/core.h"

namespace trueshape::tensorflow {

Value scalar_operand(Value x, std::string_view role) {
  require_rank(x, 0, role);
  return x;
}

Value lenient_scalar_operand(Value x, std::string_view role) {
  return scalar_operand(x.shape() == Shape{1} ? ops::reshape(x, {}) : x, role);
}

int64_t constant_integer(Value x, std::string_view role) {
  return constant_integers(lenient_scalar_operand(x, role), role)[0];
}

std::vector<int64_t> constant_integers(Value x, std::string_view role) {
  require_integer(x, role);
  if (x.rank() != 0) require_rank(x, 1, role);
  return load_all<int64_t>(require_constant(x, role));
}

Dim size_operand(Value x, std::string_view role) {
  return ops::read_sizes(scalar_operand(x, role))[0];
}

Dim integer_operand(Value x, std::string_view role) {
  return ops::read_integers(scalar_operand(x, role))[0];
}

Shape shape_operand(Value x, std::string_view role) {
  require_rank(x, 1, role);
  return ops::read_sizes(x);
}

Shape integers_operand(Value x, std::string_view role) {
  require_rank(x, 1, role);
  return ops::read_integers(x);
}

Margins margins_operand(Value x, int axes, std::string_view role) {
  require_rank(x, 2, role);
  x.graph().require_equal(x.dim(0), axes, "there are margins for {0} axes, but {1} need them");
  x.graph().require_equal(x.dim(1), 2, "each axis has {0} margins but needs {1}");
  const Shape sizes = ops::read_sizes(ops::reshape(x, {axes, 2}));
  Margins margins;
  for (int axis = 0; axis < axes; ++axis) {
    margins.before.push_back(sizes[2 * axis]);
    margins.after.push_back(sizes[2 * axis + 1]);
  }
  return margins;
}

void require_bool(Value x, std::string_view role) {
  if (x.dtype() != DType::kBool) fail(Code::kInvalidOp, "{} must be bool, not {}", role, x.dtype());
}

void require_choice_between(Value low, Value high, const Shape& shape) {
  const Dim has_choice = ops::read_integers(ops::cast(ops::less(low, high), DType::kInt32))[0];
  low.graph().require_at_least(has_choice, min(product(shape), 1),
                               "the maximum must be above the minimum");
}

int choice_of(const OpCall& call, std::string_view attribute,
              std::initializer_list<std::string_view> choices) {
  const std::string text = call.text(attribute, *choices.begin());
  const auto found = std::ranges::find(choices, text);
  if (found == choices.end()) {
    fail(Code::kInvalidOp, "`{}` must be one of {}, not \"{}\"", attribute,
         fmt::join(choices, ", "), text);
  }
  return static_cast<int>(found - choices.begin());
}

Shape part_of(const Shape& shape, int64_t first, int64_t last) {
  return {shape.begin() + first, shape.begin() + last};
}

Shape part_of(const Shape& shape, int64_t first) { return {shape.begin() + first, shape.end()}; }

Shape joined(std::initializer_list<Shape> parts) {
  Shape whole;
  for (const Shape& part : parts) whole.insert(whole.end(), part.begin(), part.end());
  return whole;
}

Value along_axis(Value x, int64_t axis, int rank) {
  Shape shape(rank - resolve_axis(axis, rank), 1);
  shape[0] = x.dim(0);
  return ops::reshape(x, std::move(shape));
}

Value distance_below_diagonal(Value x) {
  return ops::expand_dims(ops::iota(x.graph(), x.dim(-2)), 1) - ops::iota(x.graph(), x.dim(-1));
}

}  // namespace trueshape::tensorflow
