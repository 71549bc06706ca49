#include "core/ops/math/binary.h"

#include <array>
#include <cmath>
#include <numeric>

#include "core/base/elements.h"
#include "core/base/integers.h"
#include "core/ir/demands.h"
#include "core/ops/array/source.h"
#include "core/ops/math/logic.h"
#include "core/ops/math/unary.h"
#include "core/ops/strided.h"

namespace trueshape::ops {
namespace {

using Operator = Binary::Function;

bool takes_dtype(Operator function, DType dtype) {
  if (dtype == DType::kString) return function == Operator::kAdd;
  if (dtype == DType::kComplex64) return function <= Operator::kDiv || function == Operator::kPow;
  if (function >= Operator::kAnd) return is_integer(dtype) || dtype == DType::kBool;
  return is_float(dtype) || (is_integer(dtype) && function < Operator::kAtan2);
}

Complex operate(Operator function, Complex a, Complex b) {
  switch (function) {
    case Operator::kAdd:
      return a + b;
    case Operator::kSub:
      return a - b;
    case Operator::kMul:
      return a * b;
    case Operator::kDiv:
      return a / b;
    default:
      return std::pow(a, b);
  }
}

double operate(Operator function, double a, double b) {
  switch (function) {
    case Operator::kAdd:
      return a + b;
    case Operator::kSub:
      return a - b;
    case Operator::kMul:
      return a * b;
    case Operator::kDiv:
      return a / b;
    case Operator::kTruncateMod:
      return std::fmod(a, b);
    case Operator::kFloorMod: {
      const double remainder = std::fmod(a, b);
      return remainder != 0 && (remainder < 0) != (b < 0) ? remainder + b : remainder;
    }
    case Operator::kPow:
      return std::pow(a, b);
    case Operator::kMin:
      return a < b || std::isnan(a) ? a : b;
    case Operator::kMax:
      return a > b || std::isnan(a) ? a : b;
    case Operator::kAtan2:
      return std::atan2(a, b);
    case Operator::kPrelu:
      return a > 0 ? a : a * b;
    default:
      return std::floor(a / b);
  }
}

uint64_t integer_power(uint64_t base, uint64_t exponent) {
  uint64_t result = 1;
  for (; exponent != 0; exponent /= 2, base *= base) {
    if (exponent % 2 == 1) result *= base;
  }
  return result;
}

template <std::integral T>
T divide(Operator function, T a, T b) {
  if (b == 0) fail(Code::kInvalidOp, "an integer is divided by zero");
  // The smallest integer divided by -1 would trap.
  const bool negates = std::cmp_equal(b, -1);
  const T quotient = negates ? static_cast<T>(0 - static_cast<uint64_t>(a)) : a / b;
  const T remainder = negates ? 0 : a % b;
  const bool rounded_up = remainder != 0 && std::cmp_less(remainder, 0) != std::cmp_less(b, 0);
  switch (function) {
    case Operator::kDiv:
      return quotient;
    case Operator::kFloorDiv:
      return rounded_up ? quotient - 1 : quotient;
    case Operator::kFloorMod:
      return rounded_up ? remainder + b : remainder;
    default:
      return remainder;
  }
}

template <std::integral T>
T operate(Operator function, T a, T b) {
  // Unsigned, so that overflow wraps as it does in TensorFlow.
  const auto x = static_cast<uint64_t>(a);
  const auto y = static_cast<uint64_t>(b);
  switch (function) {
    case Operator::kAdd:
      return x + y;
    case Operator::kSub:
      return x - y;
    case Operator::kMul:
      return x * y;
    case Operator::kPow:
      if (std::cmp_less(b, 0)) fail(Code::kInvalidOp, "an integer is raised to the power {}", b);
      return integer_power(x, y);
    case Operator::kMin:
      return std::min(a, b);
    case Operator::kMax:
      return std::max(a, b);
    case Operator::kAnd:
      return x & y;
    case Operator::kOr:
      return x | y;
    case Operator::kXor:
      return x ^ y;
    default:
      return divide(function, a, b);
  }
}

std::optional<Element> ratio(const Dim& numerator, const Dim& denominator) {
  if (!denominator.is_constant() || denominator.value() <= 0) return std::nullopt;
  const Dim whole = floor_div(numerator, denominator);
  if (whole * denominator == numerator) return Element{whole};
  constexpr int64_t kLargestDenominator = int64_t{1} << 20;
  if (denominator.value() > kLargestDenominator) return std::nullopt;
  return Element{numerator, denominator.value()};
}

// A larger constant is not treated as a size: arithmetic on sizes might overflow where that on
// tensors wraps.
bool is_plausible_size(const Element& element) {
  return Interval{-(int64_t{1} << 30), int64_t{1} << 30}.contains(element.numerator.value());
}

}  // namespace

std::string_view Binary::name() const {
  // In the order of the enum.
  static constexpr auto kNames = std::to_array<std::string_view>(
      {"Add", "Sub", "Mul", "Div", "FloorDiv", "FloorMod", "TruncateMod", "Pow", "Min", "Max",
       "Atan2", "Prelu", "And", "Or", "Xor"});
  static_assert(kNames.size() == static_cast<size_t>(Operator::kXor) + 1);
  return kNames[static_cast<size_t>(function)];
}

Types Binary::infer(Graph& graph, Inputs in) const {
  const DType dtype = require_same_dtype(in);
  if (!takes_dtype(function, dtype))
    fail(Code::kInvalidOp, "{} is not defined for {}", name(), dtype);
  return {{dtype, broadcast_shapes(graph, in[0].shape(), in[1].shape())}};
}

void Binary::evaluate(Evaluation& call) const {
  const Tensor& a = call.input(0);
  const Tensor& b = call.input(1);
  Tensor& result = call.output();
  if (a.dtype() == DType::kString) {
    for_each_broadcast(result, {&a, &b}, [&](int64_t i, const int64_t* at) {
      result.mutable_data<std::string>()[i] =
          a.data<std::string>()[at[0]] + b.data<std::string>()[at[1]];
    });
    return;
  }
  with_wide_type(a.dtype(), [&]<class T>() {
    for_each_broadcast(result, {&a, &b}, [&](int64_t i, const int64_t* at) {
      store<T>(result, i, operate(function, load<T>(a, at[0]), load<T>(b, at[1])));
    });
  });
}

Values Binary::gradient(Node& node, Inputs output_gradients) const {
  const Value a = node.inputs[0];
  const Value b = node.inputs[1];
  const Value dy = output_gradients[0];
  // As in TensorFlow, the first operand wins a tie.
  const auto to_winner = [&](Value a_wins) {
    return Values{select(a_wins, dy, 0), select(a_wins, 0, dy)};
  };
  switch (function) {
    case Operator::kAdd:
      return {dy, dy};
    case Operator::kSub:
      return {dy, -dy};
    case Operator::kMul:
      return {dy * b, dy * a};
    case Operator::kDiv:
      return {dy / b, dy * -(node.output() / b)};
    case Operator::kFloorMod:
      return {dy, dy * -floor(a / b)};
    case Operator::kTruncateMod:
      return {dy, dy * round((node.output() - a) / b)};
    case Operator::kPow:
      return {dy * b * pow(a, b - 1), dy * node.output() * log(select(greater(a, 0), a, 1))};
    case Operator::kMin:
      return to_winner(less_equal(a, b));
    case Operator::kMax:
      return to_winner(greater_equal(a, b));
    case Operator::kAtan2: {
      const Value scaled = dy / (square(a) + square(b));
      return {scaled * b, -scaled * a};
    }
    case Operator::kPrelu:
      return {select(greater(a, 0), dy, dy * b), dy * minimum(a, 0)};
    default:
      return Values(2);
  }
}

std::optional<Elements> Binary::elements(const Node& node) const {
  return combine_elements(node, [&](const Elements& x) {
    return x[0] && x[1] ? combine_sizes(function, *x[0], *x[1], node.inputs[0].dtype())
                        : std::nullopt;
  });
}

std::optional<Element> combine_sizes(Operator function, const Element& a, const Element& b,
                                     DType dtype) {
  if (!is_plausible_size(a) || !is_plausible_size(b) || is_unsigned(dtype)) return std::nullopt;
  // Both over one denominator.
  const int64_t denominator = a.denominator * b.denominator;
  const Dim x = a.numerator * b.denominator;
  const Dim y = b.numerator * a.denominator;
  const bool divides = function >= Operator::kDiv && function <= Operator::kTruncateMod;
  if (divides && !provably_at_least(y, 1)) return std::nullopt;
  const bool truncation_is_floor = provably_at_least(x, 0);
  switch (function) {
    case Operator::kAdd:
      return ratio(x + y, denominator);
    case Operator::kSub:
      return ratio(x - y, denominator);
    case Operator::kMul:
      return ratio(a.numerator * b.numerator, denominator);
    case Operator::kMin:
      return ratio(min(x, y), denominator);
    case Operator::kMax:
      return ratio(max(x, y), denominator);
    case Operator::kFloorDiv:
      return Element{floor_div(x, y)};
    case Operator::kFloorMod:
      return ratio(floor_mod(x, y), denominator);
    case Operator::kTruncateMod:
      return truncation_is_floor ? ratio(floor_mod(x, y), denominator) : std::nullopt;
    case Operator::kDiv:
      if (is_float(dtype)) return ratio(x, y);
      return truncation_is_floor ? std::optional(Element{floor_div(x, y)}) : std::nullopt;
    default:
      return std::nullopt;
  }
}

std::optional<Elements> combine_elements(
    const Node& node, FunctionRef<std::optional<Element>(const Elements&)> combine) {
  const Extents extents = *static_extents(*node.output_info[0].type.shape);
  std::vector<Elements> inputs;
  std::vector<Layout> layouts;
  for (const Value input : node.inputs) {
    std::optional<Elements> known = input.elements();
    if (!known) return std::nullopt;
    inputs.push_back(std::move(*known));
    layouts.push_back(broadcast_layout(*static_extents(input.shape()), std::ssize(extents)));
  }
  Elements result;
  for_each_offset(extents, layouts, [&](const int64_t* at) {
    Elements operands;
    for (size_t i = 0; i < inputs.size(); ++i) operands.push_back(inputs[i][at[i]]);
    result.push_back(combine(operands));
  });
  return result;
}

Value binary(Operator function, Value a, Value b) {
  // The quotient must be rounded to the operands' precision before it is floored.
  if (function == Operator::kFloorDiv && is_float(a.dtype())) return floor(a / b);
  return a.graph().add(Binary(function), {a, b}).output();
}

Value minimum(Value a, double b) { return minimum(a, scalar_like(a, b)); }
Value maximum(Value a, double b) { return maximum(a, scalar_like(a, b)); }
Value clip(Value x, double low, double high) { return minimum(maximum(x, low), high); }

}  // namespace trueshape::ops

namespace trueshape {

Value operator-(Value x) { return ops::unary(ops::Unary::Function::kNeg, x); }
Value operator+(Value a, Value b) { return ops::binary(ops::Operator::kAdd, a, b); }
Value operator-(Value a, Value b) { return ops::binary(ops::Operator::kSub, a, b); }
Value operator*(Value a, Value b) { return ops::binary(ops::Operator::kMul, a, b); }
Value operator/(Value a, Value b) { return ops::binary(ops::Operator::kDiv, a, b); }
Value operator+(Value a, double b) { return a + ops::scalar_like(a, b); }
Value operator-(Value a, double b) { return a - ops::scalar_like(a, b); }
Value operator*(Value a, double b) { return a * ops::scalar_like(a, b); }
Value operator/(Value a, double b) { return a / ops::scalar_like(a, b); }
Value operator+(double a, Value b) { return b + a; }
Value operator-(double a, Value b) { return ops::scalar_like(b, a) - b; }
Value operator*(double a, Value b) { return b * a; }
Value operator/(double a, Value b) { return ops::scalar_like(b, a) / b; }

}  // namespace trueshape
