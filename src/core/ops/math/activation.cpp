#include "core/ops/math/activation.h"

#include <numbers>

#include "core/ops/array/source.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/unary.h"

namespace trueshape::ops {

Value leaky_relu(Value x, double slope) { return prelu(x, scalar_like(x, slope)); }

Value selu(Value x) {
  // The constants of Klambauer et al., "Self-Normalizing Neural Networks".
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  return leaky_relu(elu(x), kAlpha) * kScale;
}

Value softsign(Value x) { return x / (abs(x) + 1); }

Value swish(Value x) { return x * sigmoid(x); }

Value gelu(Value x, bool approximate) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const Value curve = approximate ? tanh((square(x) * 0.044715 + 1) * x * (sqrt2 * inv_sqrtpi))
                                  : unary(Unary::Function::kErf, x * (1 / sqrt2));
  return x * (curve * 0.5 + 0.5);
}

}  // namespace trueshape::ops
