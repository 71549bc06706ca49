// Functions of one element that are too rare to be core ops.
#include <cmath>
#include <numbers>
#include <utility>

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/routine.h"
#include "frontends/tensorflow/ops/families.h"

namespace trueshape::tensorflow {
namespace {

using std::numbers::pi;

// The x for which erfc(x) is y, by Newton's method on the logarithm, which is concave.
double inverse_erfc(double y) {
  if (y > 1) return -inverse_erfc(2 - y);
  double x = std::sqrt(-std::log(y));
  for (int step = 0; step < 8 && std::isfinite(x); ++step) {
    const double tail = std::erfc(x);
    x += std::log(tail / y) * tail * std::exp(x * x) * std::sqrt(pi) / 2;
  }
  return x;
}

double inverse_erf(double y) {
  const double x = std::copysign(inverse_erfc(1 - std::abs(y)), y);
  // One more step restores the digits of a small y that the subtraction lost.
  return std::abs(y) < 0.5 ? x - (std::erf(x) - y) * std::exp(x * x) * std::sqrt(pi) / 2 : x;
}

double normal_quantile(double p) { return -std::numbers::sqrt2 * inverse_erfc(2 * p); }

double digamma(double x) {
  if (x == 0) return -std::numeric_limits<double>::infinity();
  if (x < 0) return x == std::floor(x) ? NAN : digamma(1 - x) - pi / std::tan(pi * x);
  // From here on, the asymptotic series is exact in double precision.
  constexpr double kFar = 30;
  if (x < kFar) return digamma(x + 1) - 1 / x;
  const double r = 1 / (x * x);
  return std::log(x) - 0.5 / x - r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252 - r / 240)));
}

// The modified Bessel function of this order, times exp(-|x|): by its power series near zero, and
// by its asymptotic one beyond.
template <int kOrder>
double scaled_bessel(double x) {
  const double z = std::abs(x);
  const bool is_near = z < 25;
  double term = is_near ? std::pow(z / 2, kOrder) * std::exp(-z) : 1 / std::sqrt(2 * pi * z);
  double total = 0;
  for (int k = 1; k <= 50; ++k) {
    total += term;
    term *= is_near ? z * z / (4 * k * (k + kOrder))
                    : ((2 * k - 1) * (2 * k - 1) - 4 * kOrder) / (8 * k * z);
  }
  return kOrder == 1 ? std::copysign(total, x) : total;
}

constexpr std::pair<std::string_view, double (*)(double)> kFunctions[] = {
    {"BesselI0e", scaled_bessel<0>}, {"BesselI1e", scaled_bessel<1>}, {"Digamma", digamma},
    {"Erfinv", inverse_erf},         {"Ndtri", normal_quantile},
};

Value apply_special(std::string_view name, double (*function)(double), Value x) {
  require_float(x, "the input");
  return ops::routine(name, {x}, x.dtype(), x.shape(), [function](const ops::Tensors& in) {
    std::vector<double> values = load_all<double>(in[0]);
    for (double& value : values) value = function(value);
    return make_floats(in[0].dtype(), in[0].extents(), values);
  });
}

}  // namespace

void add_special_function_ops(OpTable& table) {
  for (const auto& op : kFunctions) {
    table.add(op.first,
              [&op](const OpCall& call) { return apply_special(op.first, op.second, call[0]); });
  }
}

}  // namespace trueshape::tensorflow
