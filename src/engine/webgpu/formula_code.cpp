#include "engine/webgpu/formula_code.h"

#include <cmath>
#include <ranges>

#include <fmt/format.h>

namespace trueshape::webgpu {
namespace {

using cpu::Formula;

// In the order of Operation, with {0}, {1} and {2} for the operands and {3} for the ramp of the
// first.
constexpr std::string_view kExpressions[] = {
    "{0}",
    "-{0}",
    "T({0} == T())",
    "abs({0})",
    "sign({0})",
    "floor({0})",
    "ceil({0})",
    "round({0})",
    "sqrt({0})",
    "inverseSqrt({0})",
    "exp({0})",
    "log({0})",
    "sigmoid({0})",
    "safe_tanh({0})",
    "error_function({0})",
    "error_complement({0})",
    "select({0}, exp_less_one(min({0}, T())), {0} < T())",
    "softplus({0})",
    "{0} * sigmoid({0})",
    "{3}",
    "{0} + {1}",
    "{0} - {1}",
    "{0} * {1}",
    "quotient({0}, {1})",
    "greater({0}, {1})",
    "lesser({0}, {1})",
    "T({0} < {1})",
    "T({0} <= {1})",
    "T(({0} == {1}) & !is_nan({0}))",
    "T(({0} != {1}) | is_nan({0}))",
    "select({0} * {1}, {0}, {0} > T())",
    "{3} * {1}",
    "{0} * {1} + {2}",
    "select({1}, {2}, {0} == T())",
};
static_assert(std::size(kExpressions) == static_cast<size_t>(cpu::Operation::kSelect) + 1);

// Each function calls only those before it. None lets a value overflow, since a GPU may do anything
// with infinities. Each propagates NaN, which WGSL's own `min` and `max` do not. The polynomials
// are those of engine/cpu/math-inl.h.
constexpr std::pair<std::string_view, std::string_view> kFunctions[] = {
    {"is_nan", R"(
fn is_nan(x: T) -> Truth { return (bitcast<Bits>(x) & Bits(0x7fffffff)) > Bits(0x7f800000); })"},
    {"at_least", R"(
fn at_least(x: T, low: T) -> T { return select(max(x, low), x, is_nan(x)); })"},
    {"at_most", R"(
fn at_most(x: T, high: T) -> T { return select(min(x, high), x, is_nan(x)); })"},
    {"greater", R"(
fn greater(x: T, y: T) -> T { return select(at_least(x, y), y, is_nan(y)); })"},
    {"lesser", R"(
fn lesser(x: T, y: T) -> T { return select(at_most(x, y), y, is_nan(y)); })"},
    {"sigmoid", R"(
fn sigmoid(x: T) -> T { return select(1 / (1 + exp(min(-x, T(87)))), x, is_nan(x)); })"},
    {"exp_less_one", R"(
fn exp_less_one(x: T) -> T {
  let series = x * (1 + x * (0.5 + x * (1 / 6. + x * (1 / 24. + x * (1 / 120. + x / 720)))));
  return select(exp(x) - 1, series, abs(x) < T(0.25));
})"},
    {"safe_tanh", R"(
fn safe_tanh(x: T) -> T {
  let grown = exp_less_one(at_most(2 * abs(x), T(20)));
  return sign(x) * grown / (grown + 2);
})"},
    {"softplus", R"(
fn softplus(x: T) -> T {
  let small = exp(-abs(x));
  let series = small * (1 - small * (0.5 - small * (1 / 3. - small * (0.25 - small / 5))));
  return at_least(x, T()) + select(log(1 + small), series, small < T(0.05));
})"},
    {"error_function", R"(
fn error_function(x: T) -> T {
  let y = at_most(at_least(x, T(-4)), T(4));
  let z = y * y;
  let above = 1.12837911 + z * (0.190407202 + z * (0.0527488217 + z * (0.00376564916 +
              z * (0.000284883514 + z * 2.05008246e-06))));
  let below = 1 + z * (0.502076745 + z * (0.114109419 + z * (0.0149692809 +
              z * (0.00116254343 + z * 3.80917081e-05))));
  return at_most(at_least(y * above / below, T(-1)), T(1));
})"},
    {"error_complement", R"(
fn error_complement(x: T) -> T {
  let z = at_most(abs(x), T(10));
  let t = 1 / (1 + 0.4 * z);
  let fit = 0.225635599 + t * (0.226420002 + t * (0.202051049 + t * (0.192759946 +
            t * (0.0812298887 + t * (0.0858502337 + t * (0.0858193951 +
            t * (-0.141198451 + t * 0.0414324011)))))));
  let tail = t * exp(-z * z) * fit;
  return select(tail, 2 - tail, x < T());
})"},
    // A GPU's division may be off in its last bits, and 6 / 3 must not be floored to 1.
    {"quotient", R"(
fn quotient(x: T, y: T) -> T {
  let rough = x / y;
  let better = rough + fma(-rough, y, x) / y;
  return select(rough, better, abs(better) < T(3e38));
})"},
};

std::string ramp_of(std::string x, const Formula::Step& step) {
  const auto [shift, low, high, scale] = step.constants;
  if (shift != 0) x = fmt::format("{} + {}", x, literal(shift));
  if (std::isfinite(low)) x = fmt::format("at_least({}, {})", x, literal(low));
  if (std::isfinite(high)) x = fmt::format("at_most({}, {})", x, literal(high));
  return scale == 1 ? "(" + x + ")" : fmt::format("({}) * {}", x, literal(scale));
}

}  // namespace

// All digits are printed, because the largest float would be out of range if it were rounded.
std::string literal(float number) { return fmt::format("T({}f)", double{number}); }

std::string formula_code(const Formula& formula, std::span<const std::string> inputs) {
  std::string code;
  int count = 0;
  const auto name = [](int value) { return fmt::format("v{}", value); };
  const auto define = [&](std::string_view expression) {
    code += fmt::format("  let {} = {};\n", name(count++), expression);
  };
  for (const std::string& input : inputs) define(input);
  for (const Formula::Step& step : formula.steps) {
    const auto [x, y, z] = step.operands;
    define(fmt::format(fmt::runtime(kExpressions[static_cast<size_t>(step.operation)]), name(x),
                       name(y), name(z), ramp_of(name(x), step)));
  }
  return code + fmt::format("  let result = {};\n", name(count - 1));
}

std::string functions_for(std::string_view code) {
  std::string functions;
  for (const auto& [name, definition] : kFunctions | std::views::reverse) {
    if (code.find(name) != std::string::npos || functions.find(name) != std::string::npos)
      functions.insert(0, definition);
  }
  return functions;
}

}  // namespace trueshape::webgpu
