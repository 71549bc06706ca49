// Arithmetic, comparisons and casts.
#include <cmath>
#include <limits>
#include <numbers>

#include "core/base/elements.h"
#include "core/ops/array/sets.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras {
namespace {

using namespace ops;
using Names = std::initializer_list<std::pair<const char*, const char*>>;

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value apply(std::string_view op, const Values& inputs) {
  return tensorflow::expand_op(inputs.front().graph(), op, inputs).at(0);
}

Value as_bool(Value x) { return cast(x, DType::kBool); }

Value sign_bit(Value x) { return logical_or(less(x, 0), less(1 / as_floats(x), 0)); }

Value largest_like(Value x) {
  return reduce(Reduce::Function::kMin, full(x.graph(), x.dtype(), {0}, 0), {0});
}

// Functions that are one of TensorFlow's ops under another name.
void add_renamed_ops(FunctionTable& table) {
  for (const auto& [names, op] : Names{{"Arccos acos", "Acos"},
                                       {"Arccosh acosh", "Acosh"},
                                       {"Arcsin asin", "Asin"},
                                       {"Arcsinh asinh", "Asinh"},
                                       {"Arctan atan", "Atan"},
                                       {"Arctanh atanh", "Atanh"},
                                       {"Ceil ceil", "Ceil"},
                                       {"Cos cos", "Cos"},
                                       {"Cosh cosh", "Cosh"},
                                       {"Erf erf", "Erf"},
                                       {"Erfc erfc", "Erfc"},
                                       {"Exp exp", "Exp"},
                                       {"Expm1 expm1", "Expm1"},
                                       {"Floor floor", "Floor"},
                                       {"Isfinite is_finite", "IsFinite"},
                                       {"Isinf is_inf", "IsInf"},
                                       {"Isnan is_nan", "IsNan"},
                                       {"Lgamma lgamma", "Lgamma"},
                                       {"Log log", "Log"},
                                       {"Log1p log1p", "Log1p"},
                                       {"Reciprocal reciprocal", "Reciprocal"},
                                       {"Rsqrt rsqrt", "Rsqrt"},
                                       {"Sin sin", "Sin"},
                                       {"Sinh sinh", "Sinh"},
                                       {"Sqrt sqrt", "Sqrt"},
                                       {"Tan tan", "Tan"},
                                       {"Tanh tanh", "Tanh"}}) {
    table.add(names, [op = op](Value x) { return apply(op, {as_floats(x)}); });
  }
  for (const auto& [names, op] : Names{{"BitwiseInvert BitwiseNot invert", "Invert"},
                                       {"Negative negative", "Neg"},
                                       {"Sign sign", "Sign"},
                                       {"Square square", "Square"},
                                       {"StopGradient stop_gradient", "StopGradient"}}) {
    table.add(names, [op = op](Value x) { return apply(op, {x}); });
  }
  for (const auto& [names, op] : Names{{"Add add", "AddV2"},
                                       {"Arctan2 atan2", "Atan2"},
                                       {"BitwiseAnd bitwise_and", "BitwiseAnd"},
                                       {"BitwiseLeftShift LeftShift left_shift", "LeftShift"},
                                       {"BitwiseOr bitwise_or", "BitwiseOr"},
                                       {"BitwiseRightShift RightShift right_shift", "RightShift"},
                                       {"BitwiseXor bitwise_xor", "BitwiseXor"},
                                       {"cross", "Cross"},
                                       {"DivideNoNan divide_no_nan", "DivNoNan"},
                                       {"Equal equal", "Equal"},
                                       {"floor_div floordiv", "FloorDiv"},
                                       {"Fmod truncatemod", "TruncateMod"},
                                       {"Greater greater", "Greater"},
                                       {"GreaterEqual greater_equal", "GreaterEqual"},
                                       {"Less less", "Less"},
                                       {"LessEqual less_equal", "LessEqual"},
                                       {"Maximum maximum", "Maximum"},
                                       {"Minimum minimum", "Minimum"},
                                       {"Mod floormod", "FloorMod"},
                                       {"Multiply multiply scalar_mul", "Mul"},
                                       {"multiply_no_nan", "MulNoNan"},
                                       {"NotEqual not_equal", "NotEqual"},
                                       {"Power pow", "Pow"},
                                       {"realdiv", "RealDiv"},
                                       {"squared_difference", "SquaredDifference"},
                                       {"Subtract subtract", "Sub"},
                                       {"xdivy", "Xdivy"},
                                       {"xlogy", "Xlogy"}}) {
    table.add(names, [op = op](Value a, Value b) { return apply(op, {a, b}); });
  }
}

void add_formulas(FunctionTable& table) {
  using std::numbers::pi;
  table.add("Abs Absolute Fabs abs", [](Value x) {
    return apply(x.dtype() == DType::kComplex64 ? "ComplexAbs" : "Abs", {x});
  });
  table.add("Cbrt", [](Value x) { return sign(x) * exp(log(abs(x)) / 3); });
  table.add("Deg2rad", [](Value x) { return as_floats(x) * (pi / 180); });
  table.add("Rad2deg", [](Value x) { return as_floats(x) * (180 / pi); });
  table.add("Exp2", [](Value x) { return exp(as_floats(x) * std::numbers::ln2); });
  table.add("Log2", [](Value x) { return log(as_floats(x)) * std::numbers::log2e; });
  table.add("Log10", [](Value x) { return log(as_floats(x)) * std::numbers::log10e; });
  table.add("Sinc",
            [](Value x) { return select(equal(x, 0), 1, apply("Sin", {x * pi}) / (x * pi)); });
  table.add("Trunc", [](Value x) { return select(less(x, 0), ceil(x), floor(x)); });
  table.add("Signbit", sign_bit);
  table.add("Copysign", [](Value a, Value b) {
    return select(sign_bit(b), -abs(as_floats(a)), abs(as_floats(a)));
  });
  table.add("FloatPower", [](Value a, Value b) { return pow(as_floats(a), as_floats(b)); });
  table.add("Isneginf", [](Value x) { return equal(as_floats(x), -kInfinity); });
  table.add("Isposinf", [](Value x) { return equal(as_floats(x), kInfinity); });
  table.add("Hypot", [](Value a, Value b) { return sqrt(as_floats(square(a) + square(b))); });
  table.add("Logaddexp", [](Value a, Value b) { return maximum(a, b) + softplus(-abs(a - b)); });
  table.add("Heaviside", [](Value x, Value at_zero) {
    return select(equal(x, 0), at_zero, cast(greater(x, 0), x.dtype()));
  });
  table.add("LogicalNot logical_not", [](Value x) { return logical_not(as_bool(x)); });
  table.add("LogicalAnd logical_and",
            [](Value a, Value b) { return logical_and(as_bool(a), as_bool(b)); });
  table.add("LogicalOr logical_or",
            [](Value a, Value b) { return logical_or(as_bool(a), as_bool(b)); });
  table.add("LogicalXor logical_xor",
            [](Value a, Value b) { return not_equal(as_bool(a), as_bool(b)); });
}

// TensorFlow divides wide integers in double precision.
Value true_divide(const FunctionCall& call) {
  const Values operands = call.together({"x", "y"});
  const DType dtype = operands[0].dtype();
  if (!is_integer(dtype) || size_of(dtype) < 4 || call.is_keras_op()) {
    return as_floats(operands[0]) / as_floats(operands[1]);
  }
  return cast(operands[0], DType::kFloat64) / cast(operands[1], DType::kFloat64);
}

Value floor_divide(const FunctionCall& call) {
  const Values operands = call.together({"x1", "x2"});
  const Value a = operands[0];
  const Value b = operands[1];
  if (!is_float(a.dtype()) || !call.release().has(trait::kFloorDividesByRemainder)) {
    return call.op("FloorDiv", operands);
  }
  return stop_gradient(select(equal(b, 0), a / b, round((a - call.op("FloorMod", operands)) / b)));
}

Value rounded(const FunctionCall& call) {
  const Value x = call["x"];
  const double scale = std::pow(10.0, call.config.number("decimals", 0));
  if (scale == 1) return is_float(x.dtype()) ? round(x) : x;
  return cast(round(as_floats(x) * scale) / scale, x.dtype());
}

Value clipped(const FunctionCall& call) {
  const Value x = call["x"];
  return maximum(minimum(x, call.tensor("high", x.dtype())), call.tensor("low", x.dtype()));
}

Value saturate(const FunctionCall& call) {
  const Value x = call["x"];
  const DType dtype = call.result_dtype(x.dtype());
  const Value high = cast(largest_like(zero(call.graph(), dtype)), DType::kFloat64);
  const Value low = is_unsigned(dtype) ? zeros_like(high) : -high - (is_integer(dtype) ? 1 : 0);
  return maximum(minimum(cast(x, DType::kFloat64), high), low);
}

Value without_nan(const FunctionCall& call) {
  Value x = call["x"];
  const auto stand_in = [&](std::string_view name, Value fallback) {
    return call.has(name) ? call.tensor(name, x.dtype()) : fallback;
  };
  x = select(equal(x, kInfinity), stand_in("posinf", largest_like(x)), x);
  x = select(equal(x, -kInfinity), stand_in("neginf", -largest_like(x)), x);
  return select(not_equal(x, x), call.tensor("nan", x.dtype(), 0), x);
}

Value is_close(const FunctionCall& call) {
  const Values operands = call.together({"x1", "x2"});
  const Value a = as_floats(operands[0]);
  const Value b = as_floats(operands[1]);
  const Value allowed =
      abs(b) * call.config.number("rtol", 1e-5) + call.config.number("atol", 1e-8);
  return logical_or(equal(a, b), less_equal(abs(a - b), allowed));
}

Value digitize(const FunctionCall& call) {
  return bucketize(call["x"], load_all<double>(require_constant(call["bins"], "the bins")));
}

}  // namespace

void add_elementwise_functions(FunctionTable& table) {
  add_renamed_ops(table);
  add_formulas(table);
  table.add("Divide TrueDivide divide truediv", "x y|x2", true_divide);
  table.add("FloorDivide", "x1 x2", floor_divide);
  table.add("Round rint round", "x", rounded);
  table.add("Clip clip_by_value", "x low|x_min|clip_value_min high|x_max|clip_value_max", clipped);
  table.add("SaturateCast saturate_cast", "x", saturate);
  table.add("NanToNum", "x", without_nan);
  table.add("Isclose", "x1 x2 rtol atol", is_close);
  table.add("Digitize", "x bins", digitize);
  table.add("add_n", "x", [](const FunctionCall& call) { return call.op("AddN", call.list("x")); });
  // Any result is cast to the dtype that its call names.
  table.add("Array Cast ConvertToTensor Copy cast convert_to_tensor identity", "x",
            [](const FunctionCall& call) {
              call.config.ignore({"dtype_hint", "preferred_dtype"});
              return call.tensor("x", call.result_dtype(DType::kUnknown));
            });
}

}  // namespace trueshape::keras
