#include "core/ir/node.h"

#include <algorithm>

#include "core/ir/constants.h"

namespace trueshape {

Values Op::gradient(Node&, Inputs) const {
  fail(Code::kUnsupportedOp, "the gradient of {} is not supported", name());
}

Op::Purity purity_with(std::span<const Dim> sizes) {
  return std::ranges::all_of(sizes, &Dim::is_constant) ? Op::Purity::kPure : Op::Purity::kVolatile;
}

Values Node::outputs() {
  Values values;
  for (int index = 0; index < output_count(); ++index) values.push_back(output(index));
  return values;
}

int resolve_axis(int64_t axis, int rank) {
  if (axis < -rank || axis >= rank) {
    fail(Code::kShapeMismatch, "there is no axis {} in a tensor of rank {}", axis, rank);
  }
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

Graph& Value::graph() const { return *node_->graph; }

int Value::id() const { return node_->first_value + index_; }

const Type& Value::type() const { return node_->output_info[index_].type; }

DType Value::dtype() const {
  if (type().dtype == DType::kUnknown) throw TypeNotKnown();
  return type().dtype;
}

const Shape& Value::shape() const {
  if (is_opaque()) throw TypeNotKnown();
  return *type().shape;
}

int Value::resolve_axis(int64_t axis) const { return trueshape::resolve_axis(axis, rank()); }

bool Value::is_constant() const { return node_->output_info[index_].is_constant; }

Tensor Value::constant() const { return is_constant() ? compute_constant(*this) : Tensor(); }

std::optional<Elements> Value::elements() const {
  const std::optional<int64_t> count = tracked_element_count(type());
  if (!count) return std::nullopt;
  if (const auto& known = node_->output_info[index_].elements) return known;
  return is_constant() ? elements_of(constant()) : Elements(*count);
}

}  // namespace trueshape
