// The derivatives of the functions of one element, with TensorFlow's choices at their kinks.
#include <numbers>

#include "core/ops/math/binary.h"
#include "core/ops/math/logic.h"
#include "core/ops/math/unary.h"

namespace trueshape::ops {
namespace {

using Function = Unary::Function;

// The derivative of lgamma: reflected to x >= 1/2, moved up to where the asymptotic series is
// accurate to float32, and brought back by psi(x + 1) = psi(x) + 1 / x.
Value digamma(Value x) {
  using std::numbers::pi;
  constexpr int kShift = 6;
  const Value is_reflected = less(x, 0.5);
  const Value positive = select(is_reflected, 1 - x, x);
  const Value far = positive + kShift;
  const Value r = 1 / square(far);
  Value psi = log(far) - 0.5 / far - r * (1.0 / 12 - r * (1.0 / 120 - r * (1.0 / 252)));
  for (int i = 0; i < kShift; ++i) psi = psi - 1 / (positive + i);
  return select(is_reflected, psi - pi / unary(Function::kTan, x * pi), psi);
}

// dy/dx at `x`, where the function's value is `y`. Null for a step function.
Value slope(Function function, Value x, Value y) {
  using std::numbers::inv_sqrtpi;
  switch (function) {
    case Function::kAbs:
      return sign(x);
    case Function::kSqrt:
      return 0.5 / y;
    case Function::kRsqrt:
      return square(y) * y * -0.5;
    case Function::kExp:
      return y;
    case Function::kExpm1:
      return exp(x);
    case Function::kLog:
      return 1 / x;
    case Function::kLog1p:
      return 1 / (x + 1);
    case Function::kSin:
      return unary(Function::kCos, x);
    case Function::kCos:
      return -unary(Function::kSin, x);
    case Function::kTan:
      return square(y) + 1;
    case Function::kAsin:
      return rsqrt(1 - square(x));
    case Function::kAcos:
      return -rsqrt(1 - square(x));
    case Function::kAtan:
      return 1 / (square(x) + 1);
    case Function::kSinh:
      return unary(Function::kCosh, x);
    case Function::kCosh:
      return unary(Function::kSinh, x);
    case Function::kTanh:
      return 1 - square(y);
    case Function::kAsinh:
      return 1 / unary(Function::kCosh, y);
    case Function::kAcosh:
      return 1 / unary(Function::kSinh, y);
    case Function::kAtanh:
      return 1 / (1 - square(x));
    case Function::kErf:
      return exp(-square(x)) * (2 * inv_sqrtpi);
    case Function::kErfc:
      return exp(-square(x)) * (-2 * inv_sqrtpi);
    case Function::kLgamma:
      return digamma(x);
    case Function::kSigmoid:
      return y * (1 - y);
    case Function::kSoftplus:
      return sigmoid(x);
    case Function::kElu:
      return minimum(y, 0) + 1;
    default:
      return {};
  }
}

}  // namespace

// Activations are differentiated from their results, so that a layer need not keep their inputs.
Values Unary::gradient(Node& node, Inputs output_gradients) const {
  const Value y = node.output();
  const Value dy = output_gradients[0];
  switch (function) {
    case Function::kNeg:
      return {-dy};
    case Function::kConjugate:
      return {dy};
    case Function::kSign:
      return {dy * 0.0};
    case Function::kRelu:
      return {select(greater(y, 0), dy, 0)};
    case Function::kRelu6:
      return {select(less(y, 6), select(greater(y, 0), dy, 0), 0)};
    default:
      const Value factor = slope(function, node.inputs[0], y);
      return {factor ? dy * factor : Value()};
  }
}

Values Cast::gradient(Node& node, Inputs output_gradients) const {
  return {cast(output_gradients[0], node.inputs[0].dtype())};
}

}  // namespace trueshape::ops
