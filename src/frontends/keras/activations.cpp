#include "frontends/keras/activations.h"

#include <map>

#include "core/ops/core.h"
#include "core/ops/math/activation.h"
#include "frontends/keras/layer_call.h"

namespace trueshape::keras {
namespace {

using namespace ops;

Value hard_sigmoid(Value x) { return relu6(x + 3) * (1.0 / 6); }

Value hard_silu(Value x) { return x * hard_sigmoid(x); }

Value glu(Value x) {
  const Values halves = split_evenly(x, -1, 2);
  return halves[0] * sigmoid(halves[1]);
}

Value sparse_plus(Value x) { return select(less(x, 1), square(relu(x + 1)) * 0.25, x); }

// An element is in the support if it exceeds (sum - 1) / count, both taken over the elements that
// are at least as large. Comparing all pairs avoids a sort.
Value sparsemax(Value x, const Release& release) {
  const Value others = expand_dims(x, -2);
  const Value at_least = cast(greater_equal(others, expand_dims(x, -1)), x.dtype());
  const Value running_sum = sum(at_least * others, {-1});
  const Value support = cast(greater(x, (running_sum - 1) / sum(at_least, {-1})), x.dtype());
  const bool errs = release.has(trait::kSparsemaxMisplacesThreshold);
  if (errs) {
    x.graph().note(release.warning("computes a sparsemax whose rows do not add up to 1",
                                   "Keras 3.16 has corrected it"));
  }
  return relu(x -
              (sum(support * (errs ? running_sum : x), {-1}, true) - 1) / sum(support, {-1}, true));
}

using Activations = std::map<std::string_view, Value (*)(Value)>;

// Keras 2 also saves TensorFlow's functions by name, and TensorFlow.js has "gelu_new".
const Activations& activations() {
  static const Activations table = {
      {"elu", elu},
      {"exponential", ops::exp},
      {"gelu", [](Value x) { return gelu(x, false); }},
      {"gelu_new", [](Value x) { return gelu(x, true); }},
      {"hard_sigmoid", [](Value x) { return clip(x * 0.2 + 0.5, 0, 1); }},
      {"leaky_relu", [](Value x) { return leaky_relu(x, 0.2); }},
      {"linear", [](Value x) { return x; }},
      {"log_sigmoid", [](Value x) { return -softplus(-x); }},
      {"log_softmax", [](Value x) { return log_softmax(x); }},
      {"log_softmax_v2", [](Value x) { return log_softmax(x); }},
      {"mish", [](Value x) { return x * tanh(softplus(x)); }},
      {"relu", relu},
      {"relu6", relu6},
      {"selu", selu},
      {"sigmoid", sigmoid},
      {"silu", swish},
      {"softmax", [](Value x) { return softmax(x); }},
      {"softmax_v2", [](Value x) { return softmax(x); }},
      {"softplus", softplus},
      {"softsign", softsign},
      {"swish", swish},
      {"tanh", ops::tanh},
  };
  return table;
}

// The activations that Keras 3 added or changed. In an older model, an added name refers to the
// user's own function.
const Activations& activations_of_keras3() {
  static const Activations table = {
      {"celu", elu},
      {"glu", glu},
      {"hard_shrink", [](Value x) { return select(greater(abs(x), 0.5), x, 0); }},
      {"hard_sigmoid", hard_sigmoid},
      {"hard_silu", hard_silu},
      {"hard_swish", hard_silu},
      {"hard_tanh", [](Value x) { return clip(x, -1, 1); }},
      {"soft_shrink", [](Value x) { return x - clip(x, -0.5, 0.5); }},
      {"sparse_plus", sparse_plus},
      {"sparse_sigmoid", [](Value x) { return clip(x * 0.5 + 0.5, 0, 1); }},
      {"squareplus", [](Value x) { return (x + sqrt(square(x) + 4)) * 0.5; }},
      {"tanh_shrink", [](Value x) { return x - tanh(x); }},
  };
  return table;
}

}  // namespace

Value activate(Value x, std::string_view name, const Release& release) {
  if (release.has(trait::kHasKeras3Activations)) {
    if (name == "sparsemax") return sparsemax(x, release);
    if (activations_of_keras3().contains(name)) return activations_of_keras3().at(name)(x);
  }
  const auto found = activations().find(name);
  if (found == activations().end()) {
    fail_unsupported(fmt::format("the activation `{}` is not one of Keras's own", name));
  }
  return found->second(x);
}

Value softmax_over(Value x, const ops::Axes& axes) {
  if (axes.size() == 1) return ops::softmax(x, axes.front());
  const Value peak = ops::reduce(ops::Reduce::Function::kMax, x, axes, true);
  const Value powers = ops::exp(x - ops::stop_gradient(peak));
  return powers / ops::sum(powers, axes, true);
}

Value bounded_relu(Value x, double slope, std::optional<double> ceiling, double threshold) {
  if (threshold == 0 && slope != 0 && !ceiling) return ops::leaky_relu(x, slope);
  if (threshold == 0 && slope == 0 && ceiling == 6) return ops::relu6(x);
  Value y = threshold == 0 ? ops::relu(x) : ops::select(ops::greater(x, threshold), x, 0);
  if (ceiling) y = ops::minimum(y, *ceiling);
  return slope == 0 ? y : y - ops::relu(threshold - x) * slope;
}

}  // namespace trueshape::keras
