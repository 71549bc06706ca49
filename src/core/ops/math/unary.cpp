#include "core/ops/math/unary.h"

#include <array>
#include <cmath>

#include "core/base/elements.h"
#include "core/ops/math/binary.h"

namespace trueshape::ops {
namespace {

using Function = Unary::Function;

// The implementations of a function, one for each kind of number that it is defined for.
struct UnaryFunction {
  std::string_view name;
  double (*real)(double) = nullptr;
  Complex (*complex)(Complex) = nullptr;
  int64_t (*integer)(int64_t) = nullptr;
};

// For a formula that serves real and complex numbers alike.
template <class Formula>
constexpr UnaryFunction analytic(std::string_view name, Formula formula) {
  return {name, formula, formula};
}

constexpr int64_t negate(int64_t x) { return static_cast<int64_t>(0 - static_cast<uint64_t>(x)); }
constexpr int64_t unchanged(int64_t x) { return x; }

// In the order of the enum. Comparisons are written so that NaN passes through.
constexpr auto kMeanings = std::to_array<UnaryFunction>({
    {"Neg", [](double x) { return -x; }, [](Complex x) { return -x; }, negate},
    {"Abs", [](double x) { return std::abs(x); }, [](Complex x) { return Complex(std::abs(x)); },
     [](int64_t x) { return x < 0 ? negate(x) : x; }},
    {"Sign", [](double x) { return x > 0   ? 1
                                   : x < 0 ? -1
                                           : x; },
     [](Complex x) { return x == 0.0 ? x : x / std::abs(x); },
     [](int64_t x) -> int64_t { return x > 0   ? 1
                                       : x < 0 ? -1
                                               : 0; }},
    {"Not", nullptr, nullptr, [](int64_t x) { return ~x; }},
    {"Floor", [](double x) { return std::floor(x); }, nullptr, unchanged},
    {"Ceil", [](double x) { return std::ceil(x); }, nullptr, unchanged},
    {"Round", [](double x) { return std::nearbyint(x); }, nullptr, unchanged},
    analytic("Sqrt", [](auto x) { return std::sqrt(x); }),
    analytic("Rsqrt", [](auto x) { return 1.0 / std::sqrt(x); }),
    analytic("Exp", [](auto x) { return std::exp(x); }),
    {"Expm1", [](double x) { return std::expm1(x); }, [](Complex x) { return std::exp(x) - 1.0; }},
    analytic("Log", [](auto x) { return std::log(x); }),
    {"Log1p", [](double x) { return std::log1p(x); }, [](Complex x) { return std::log(x + 1.0); }},
    analytic("Sin", [](auto x) { return std::sin(x); }),
    analytic("Cos", [](auto x) { return std::cos(x); }),
    analytic("Tan", [](auto x) { return std::tan(x); }),
    analytic("Asin", [](auto x) { return std::asin(x); }),
    analytic("Acos", [](auto x) { return std::acos(x); }),
    analytic("Atan", [](auto x) { return std::atan(x); }),
    analytic("Sinh", [](auto x) { return std::sinh(x); }),
    analytic("Cosh", [](auto x) { return std::cosh(x); }),
    analytic("Tanh", [](auto x) { return std::tanh(x); }),
    analytic("Asinh", [](auto x) { return std::asinh(x); }),
    analytic("Acosh", [](auto x) { return std::acosh(x); }),
    analytic("Atanh", [](auto x) { return std::atanh(x); }),
    {"Erf", [](double x) { return std::erf(x); }},
    {"Erfc", [](double x) { return std::erfc(x); }},
    {"Lgamma", [](double x) { return std::lgamma(x); }},
    analytic("Sigmoid", [](auto x) { return 1.0 / (1.0 + std::exp(-x)); }),
    {"Softplus", [](double x) { return (x < 0 ? 0 : x) + std::log1p(std::exp(-std::abs(x))); }},
    {"Relu", [](double x) { return x < 0 ? 0 : x; }, nullptr,
     [](int64_t x) { return x < 0 ? 0 : x; }},
    {"Relu6", [](double x) { return std::clamp(x, 0.0, 6.0); }, nullptr,
     [](int64_t x) { return std::clamp<int64_t>(x, 0, 6); }},
    {"Elu", [](double x) { return x < 0 ? std::expm1(x) : x; }},
    {"Conjugate", [](double x) { return x; }, [](Complex x) { return std::conj(x); }, unchanged},
});
static_assert(kMeanings.size() == static_cast<size_t>(Function::kConjugate) + 1);

const UnaryFunction& meaning_of(Function function) {
  return kMeanings[static_cast<size_t>(function)];
}

bool accepts(Function function, DType dtype) {
  const UnaryFunction& meaning = meaning_of(function);
  if (dtype == DType::kBool) return function == Function::kNot;
  if (dtype == DType::kComplex64) return meaning.complex != nullptr;
  return is_float(dtype) ? meaning.real != nullptr
                         : is_integer(dtype) && meaning.integer != nullptr;
}

template <class T>
void apply(T (*function)(T), const Tensor& x, Tensor& result) {
  for (int64_t i = 0; i < x.size(); ++i) store(result, i, function(load<T>(x, i)));
}

std::optional<Element> apply_to_size(Function function, const Element& x) {
  switch (function) {
    case Function::kNeg:
      return Element{-x.numerator, x.denominator};
    case Function::kAbs:
      return Element{max(x.numerator, -x.numerator), x.denominator};
    case Function::kRelu:
      return Element{max(x.numerator, 0), x.denominator};
    case Function::kFloor:
      return Element{floor_div(x.numerator, x.denominator)};
    case Function::kCeil:
      return Element{ceil_div(x.numerator, x.denominator)};
    case Function::kRound:
      return x.denominator == 1 ? std::optional(x) : std::nullopt;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::string_view Unary::name() const { return meaning_of(function).name; }

Types Unary::infer(Graph&, Inputs in) const {
  if (!accepts(function, in[0].dtype())) {
    fail(Code::kInvalidOp, "{} is not defined for {}", name(), in[0].dtype());
  }
  return {in[0].type()};
}

void Unary::evaluate(Evaluation& call) const {
  const UnaryFunction& meaning = meaning_of(function);
  const Tensor& x = call.input();
  if (is_float(x.dtype())) {
    apply(meaning.real, x, call.output());
  } else if (x.dtype() == DType::kComplex64) {
    apply(meaning.complex, x, call.output());
  } else if (x.dtype() == DType::kBool) {
    apply(+[](int64_t truth) { return 1 - truth; }, x, call.output());
  } else {
    apply(meaning.integer, x, call.output());
  }
}

std::optional<Elements> Unary::elements(const Node& node) const {
  std::optional<Elements> result = node.inputs[0].elements();
  for (std::optional<Element>& element : *result) {
    if (element) element = apply_to_size(function, *element);
  }
  return result;
}

Types Cast::infer(Graph&, Inputs in) const {
  if (!is_plain(in[0].dtype()) || !is_plain(to)) {
    fail(Code::kInvalidOp, "cannot cast {} to {}", in[0].dtype(), to);
  }
  return {{to, in[0].shape()}};
}

void Cast::evaluate(Evaluation& call) const { convert_elements(call.input(), call.output()); }

std::optional<Elements> Cast::elements(const Node& node) const {
  std::optional<Elements> result = node.inputs[0].elements();
  // Narrower types might not hold a size.
  if (!result || size_of(to) < 4 || is_unsigned(to)) return std::nullopt;
  for (std::optional<Element>& element : *result) {
    if (!element || element->denominator == 1 || is_float(to)) continue;
    const auto& [numerator, denominator] = *element;
    element = {if_negative(numerator, ceil_div(numerator, denominator),
                           floor_div(numerator, denominator))};
  }
  return result;
}

Value unary(Function function, Value x) {
  // The integer functions work in int64, and would take the upper half of uint64 for negative.
  if (x.dtype() == DType::kUInt64) {
    if (function == Function::kAbs || function == Function::kRelu) return x;
    if (function == Function::kSign) return minimum(x, 1);
    if (function == Function::kRelu6) return minimum(x, 6);
  }
  return x.graph().add(Unary(function), {x}).output();
}

Value cast(Value x, DType to) {
  return x.dtype() == to ? x : x.graph().add(Cast(to), {x}).output();
}

}  // namespace trueshape::ops
