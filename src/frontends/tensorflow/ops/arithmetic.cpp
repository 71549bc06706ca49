// Arithmetic on each element.
#include <algorithm>
#include <utility>

#include "core/ops/core.h"
#include "frontends/tensorflow/ops/families.h"
#include "frontends/tensorflow/ops/operands.h"

namespace trueshape::tensorflow {
namespace {

using Unary = ops::Unary::Function;
using Binary = ops::Binary::Function;

constexpr std::pair<std::string_view, Unary> kUnaryOps[] = {
    {"Abs", Unary::kAbs},           {"Acos", Unary::kAcos},   {"Acosh", Unary::kAcosh},
    {"Asin", Unary::kAsin},         {"Asinh", Unary::kAsinh}, {"Atan", Unary::kAtan},
    {"Atanh", Unary::kAtanh},       {"Ceil", Unary::kCeil},   {"Conj", Unary::kConjugate},
    {"Cos", Unary::kCos},           {"Cosh", Unary::kCosh},   {"Elu", Unary::kElu},
    {"Erf", Unary::kErf},           {"Erfc", Unary::kErfc},   {"Exp", Unary::kExp},
    {"Expm1", Unary::kExpm1},       {"Floor", Unary::kFloor}, {"Invert", Unary::kNot},
    {"Lgamma", Unary::kLgamma},     {"Log", Unary::kLog},     {"Log1p", Unary::kLog1p},
    {"Neg", Unary::kNeg},           {"Relu", Unary::kRelu},   {"Relu6", Unary::kRelu6},
    {"Round Rint", Unary::kRound},  {"Rsqrt", Unary::kRsqrt}, {"Sigmoid", Unary::kSigmoid},
    {"Sign", Unary::kSign},         {"Sin", Unary::kSin},     {"Sinh", Unary::kSinh},
    {"Softplus", Unary::kSoftplus}, {"Sqrt", Unary::kSqrt},   {"Tan", Unary::kTan},
    {"Tanh", Unary::kTanh},
};

constexpr std::pair<std::string_view, Binary> kBinaryOps[] = {
    {"Add AddV2", Binary::kAdd},     {"Atan2", Binary::kAtan2},
    {"BitwiseAnd", Binary::kAnd},    {"BitwiseOr", Binary::kOr},
    {"BitwiseXor", Binary::kXor},    {"FloorDiv", Binary::kFloorDiv},
    {"FloorMod", Binary::kFloorMod}, {"Maximum", Binary::kMax},
    {"Minimum", Binary::kMin},       {"Mod TruncateMod", Binary::kTruncateMod},
    {"Mul", Binary::kMul},           {"Pow", Binary::kPow},
    {"Prelu", Binary::kPrelu},       {"Sub", Binary::kSub},
};

// `result`, but zero wherever `guard` is zero, even if `result` is NaN there.
Value zero_where_zero(Value guard, Value result) {
  return ops::select(ops::equal(guard, 0), 0, result);
}

// Whether `x` holds a size that TensorFlow knows only at run time: a size of the fed data, or a
// computed size.
bool holds_actual_size(Value x) {
  const std::optional<Elements>& elements = x.node().output_info[x.index()].elements;
  return elements && std::ranges::any_of(*elements, [](const std::optional<Element>& element) {
           return element &&
                  element->numerator.is_constant() == (element->numerator.lineage.input_axes != 0);
         });
}

bool is_whole(Value x) {
  return std::ranges::all_of(
      x.elements().value_or(Elements(1)),
      [](const std::optional<Element>& element) { return element && element->denominator == 1; });
}

// TensorFlow's optimiser turns a division by a constant into a product with its reciprocal. The
// difference in rounding matters only for sizes that are floored later: tf.image.resize_with_pad
// would be a pixel off for a third of all images. A whole quotient is kept, as where TensorFlow
// folds it.
Value divide(const OpCall& call) {
  const Value quotient = call[0] / call[1];
  const bool becomes_product = is_float(quotient.dtype()) && holds_actual_size(call[0]) &&
                               call[1].is_constant() && !holds_actual_size(call[1]) &&
                               !is_whole(quotient);
  return becomes_product ? call[0] * (1 / call[1]) : quotient;
}

Value truncating_divide(const OpCall& call) {
  const Value quotient = call[0] / call[1];
  if (!is_float(quotient.dtype())) return quotient;
  return ops::select(ops::less(quotient, 0), ops::ceil(quotient), ops::floor(quotient));
}

Value squared_difference(const OpCall& call) {
  const Value difference = call[0] - call[1];
  if (difference.dtype() != DType::kComplex64) return ops::square(difference);
  return ops::unary(Unary::kConjugate, difference) * difference;
}

Value add_all(const OpCall& call) {
  Value total = call[0];
  for (const Value term : std::span(call.inputs()).subspan(1)) {
    require_same_shape(call.graph(), total.shape(), term.shape());
    total = total + term;
  }
  return total;
}

Value clip_by_value(const OpCall& call) {
  for (const Value bound : {call[1], call[2]}) {
    if (bound.rank() != 0) require_same_shape(call.graph(), call[0].shape(), bound.shape());
  }
  return ops::maximum(ops::minimum(call[0], call[2]), call[1]);
}

// TensorFlow clamps the distance of a shift to the width of the type.
Value shift_distance(Value distance) {
  require_integer(distance, "the distance");
  return ops::clip(distance, 0, static_cast<double>(size_of(distance.dtype()) * 8 - 1));
}

Value power_of_two(Value exponent) { return ops::pow(ops::scalar_like(exponent, 2), exponent); }

Value shift_right(const OpCall& call) {
  // Divide in two steps, since a signed type cannot hold the largest divisor.
  const Value distance = shift_distance(call[1]);
  const Value first = ops::minimum(distance, 1);
  const Value halved = ops::binary(Binary::kFloorDiv, call[0], power_of_two(first));
  return ops::binary(Binary::kFloorDiv, halved, power_of_two(distance - first));
}

Value cross_product(const OpCall& call) {
  require_same_shape(call.graph(), call[0].shape(), call[1].shape());
  call.graph().require_equal(call[0].dim(-1), 3, "the vectors have {0} elements but need {1}");
  const auto rotated = [](Value x, int64_t by) {
    return ops::concat({ops::narrow(x, -1, by, 3 - by), ops::narrow(x, -1, 0, by)}, -1);
  };
  const Value ascending = rotated(call[0], 1) * rotated(call[1], 2);
  return ascending - rotated(call[0], 2) * rotated(call[1], 1);
}

}  // namespace

void add_arithmetic_ops(OpTable& table) {
  for (const auto& op : kUnaryOps) {
    table.add(op.first, [&op](const OpCall& call) { return ops::unary(op.second, call[0]); });
  }
  for (const auto& op : kBinaryOps) {
    table.add(op.first,
              [&op](const OpCall& call) { return ops::binary(op.second, call[0], call[1]); });
  }
  table.add("Square", [](const OpCall& call) { return ops::square(call[0]); });
  table.add("Reciprocal Inv", [](const OpCall& call) { return 1 / call[0]; });
  table.add("DivNoNan",
            [](const OpCall& call) { return zero_where_zero(call[1], call[0] / call[1]); });
  table.add("MulNoNan",
            [](const OpCall& call) { return zero_where_zero(call[1], call[0] * call[1]); });
  table.add("Xdivy",
            [](const OpCall& call) { return zero_where_zero(call[0], call[0] / call[1]); });
  table.add("Xlogy", [](const OpCall& call) {
    return zero_where_zero(call[0], call[0] * ops::log(call[1]));
  });
  table.add("Xlog1py", [](const OpCall& call) {
    return zero_where_zero(call[0], call[0] * ops::unary(Unary::kLog1p, call[1]));
  });
  table.add("Div RealDiv", divide);
  table.add("TruncateDiv", truncating_divide);
  table.add("SquaredDifference", squared_difference);
  table.add("AddN AccumulateNV2", add_all);
  table.add("ClipByValue", clip_by_value);
  table.add("LeftShift",
            [](const OpCall& call) { return call[0] * power_of_two(shift_distance(call[1])); });
  table.add("RightShift", shift_right);
  table.add("Cross", cross_product);
}

}  // namespace trueshape::tensorflow
