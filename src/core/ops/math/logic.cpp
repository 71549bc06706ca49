#include "core/ops/math/logic.h"

#include <array>

#include "core/base/elements.h"
#include "core/ir/demands.h"
#include "core/ops/array/source.h"
#include "core/ops/math/binary.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

using Test = Compare::Test;

template <class T>
bool holds(Test test, const T& a, const T& b) {
  if constexpr (std::totally_ordered<T>) {
    if (test == Test::kLess) return a < b;
    if (test == Test::kLessEqual) return a <= b;
  }
  return (a == b) == (test == Test::kEqual);
}

std::optional<bool> decide_test(Test test, const Element& a, const Element& b) {
  const Dim x = a.numerator * b.denominator;
  const Dim y = b.numerator * a.denominator;
  const bool asks_equality = test == Test::kEqual || test == Test::kNotEqual;
  const std::optional<bool> verdict = asks_equality ? decide({x, Condition::Relation::kEqual, y})
                                      : test == Test::kLess
                                          ? decide({x, Condition::Relation::kAtLeast, y})
                                          : decide({y, Condition::Relation::kAtLeast, x});
  const bool negated = test == Test::kNotEqual || test == Test::kLess;
  return verdict ? std::optional(*verdict != negated) : std::nullopt;
}

}  // namespace

std::string_view Compare::name() const {
  static constexpr std::array<std::string_view, 4> kNames = {"Equal", "NotEqual", "Less",
                                                             "LessEqual"};
  return kNames[static_cast<size_t>(test)];
}

Types Compare::infer(Graph& graph, Inputs in) const {
  const DType dtype = require_same_dtype(in);
  const bool is_ordered = is_float(dtype) || is_integer(dtype);
  if (dtype == DType::kList || (test >= Test::kLess && !is_ordered)) {
    fail(Code::kInvalidOp, "{} is not defined for {}", name(), dtype);
  }
  return {{DType::kBool, broadcast_shapes(graph, in[0].shape(), in[1].shape())}};
}

void Compare::evaluate(Evaluation& call) const {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  bool* result = call.output().mutable_data<bool>();
  if (a.dtype() == DType::kString) {
    for_each_broadcast(call.output(), {&a, &b}, [&](int64_t i, const int64_t* at) {
      result[i] = holds(test, a.data<std::string>()[at[0]], b.data<std::string>()[at[1]]);
    });
    return;
  }
  with_wide_type(a.dtype(), [&]<class T>() {
    for_each_broadcast(call.output(), {&a, &b}, [&](int64_t i, const int64_t* at) {
      result[i] = holds(test, load<T>(a, at[0]), load<T>(b, at[1]));
    });
  });
}

std::optional<Elements> Compare::elements(const Node& node) const {
  if (node.output_info[0].is_constant || node.inputs[0].dtype() == DType::kUInt64)
    return std::nullopt;
  return combine_elements(node, [&](const Elements& x) -> std::optional<Element> {
    const std::optional<bool> verdict =
        x[0] && x[1] ? decide_test(test, *x[0], *x[1]) : std::nullopt;
    return verdict ? std::optional(Element{*verdict ? 1 : 0}) : std::nullopt;
  });
}

Types Select::infer(Graph& graph, Inputs in) const {
  if (in[0].dtype() != DType::kBool) {
    fail(Code::kInvalidOp, "the condition must be bool, not {}", in[0].dtype());
  }
  const Shape choices = broadcast_shapes(graph, in[1].shape(), in[2].shape());
  return {{require_same_dtype(in.subspan(1)), broadcast_shapes(graph, choices, in[0].shape())}};
}

void Select::evaluate(Evaluation& call) const {
  const Tensor& condition = call.input(0);
  for_each_broadcast(call.output(), {&condition, &call.input(1), &call.input(2)},
                     [&](int64_t i, const int64_t* at) {
                       const int chosen = condition.data<uint8_t>()[at[0]] != 0 ? 1 : 2;
                       copy_elements(call.input(chosen), at[chosen], call.output(), i, 1);
                     });
}

Values Select::gradient(Node& node, Inputs output_gradients) const {
  const Value condition = node.inputs[0];
  const Value dy = output_gradients[0];
  return {Value(), select(condition, dy, 0), select(condition, 0, dy)};
}

std::optional<Elements> Select::elements(const Node& node) const {
  return combine_elements(node, [](const Elements& x) -> std::optional<Element> {
    if (!x[0] || !x[0]->numerator.is_constant()) return std::nullopt;
    return x[0]->numerator == 0 ? x[2] : x[1];
  });
}

Value compare(Test test, Value a, Value b) { return a.graph().add(Compare(test), {a, b}).output(); }

Value select(Value condition, Value a, Value b) {
  return a.graph().add(Select(), {condition, a, b}).output();
}

Value equal(Value a, double b) { return equal(a, scalar_like(a, b)); }
Value not_equal(Value a, double b) { return not_equal(a, scalar_like(a, b)); }
Value less(Value a, double b) { return less(a, scalar_like(a, b)); }
Value less_equal(Value a, double b) { return less_equal(a, scalar_like(a, b)); }
Value greater(Value a, double b) { return greater(a, scalar_like(a, b)); }
Value greater_equal(Value a, double b) { return greater_equal(a, scalar_like(a, b)); }
Value select(Value condition, Value a, double b) { return select(condition, a, scalar_like(a, b)); }
Value select(Value condition, double a, Value b) { return select(condition, scalar_like(b, a), b); }

}  // namespace trueshape::ops
