// Activations, with the settings that their functions take.
#include "frontends/keras/activations.h"

#include "core/ops/math/activation.h"
#include "frontends/keras/functions/function_table.h"

namespace trueshape::keras {
namespace {

using namespace ops;

// Applies an activation that works along the last axis to the call's "axis".
Value along_axis(const FunctionCall& call, std::string_view name) {
  const Value x = call.floats("x");
  const int64_t axis = call.config.integer("axis", -1);
  return move_axis(activate(move_axis(x, axis, -1), name, call.release()), -1, axis);
}

Value any_softmax(const FunctionCall& call) {
  const Value x = call.floats("x");
  return softmax_over(x, call.has("axis") || call.is_keras_op() ? call.axes(x) : Axes{-1});
}

Value any_log_softmax(const FunctionCall& call) {
  if (call.is_keras_op() && !call.config["axis"].is_integer()) return log(any_softmax(call));
  return along_axis(call, "log_softmax");
}

Value scaled_elu(const FunctionCall& call) {
  const double alpha = call.config.number("alpha", 1);
  const Value y = elu(call.floats("x"));
  return alpha == 1 ? y : leaky_relu(y, alpha);
}

Value celu(const FunctionCall& call) {
  const double alpha = call.config.number("alpha", 1);
  return elu(call.floats("x") / alpha) * alpha;
}

Value hard_shrink(const FunctionCall& call) {
  const Value x = call.floats("x");
  return select(greater(abs(x), call.config.number("threshold", 0.5)), x, 0);
}

Value soft_shrink(const FunctionCall& call) {
  const Value x = call.floats("x");
  const double threshold = call.config.number("threshold", 0.5);
  return x - clip(x, -threshold, threshold);
}

Value squareplus(const FunctionCall& call) {
  const Value x = call.floats("x");
  return (x + sqrt(square(x) + call.config.number("b", 4))) * 0.5;
}

Value thresholded(const FunctionCall& call) {
  const Value x = call["x"];
  return select(greater(x, call.config.number("threshold")), x,
                call.config.number("default_value"));
}

}  // namespace

void add_activation_functions(FunctionTable& table) {
  for (const auto& [names, activation] : {std::pair("HardSigmoid", "hard_sigmoid"),
                                          {"HardSilu", "hard_silu"},
                                          {"HardTanh", "hard_tanh"},
                                          {"LogSigmoid log_sigmoid", "log_sigmoid"},
                                          {"Mish", "mish"},
                                          {"Relu relu", "relu"},
                                          {"Relu6 relu6", "relu6"},
                                          {"Selu selu", "selu"},
                                          {"Sigmoid sigmoid", "sigmoid"},
                                          {"Softplus softplus", "softplus"},
                                          {"Softsign softsign", "softsign"},
                                          {"SparsePlus", "sparse_plus"},
                                          {"SparseSigmoid", "sparse_sigmoid"},
                                          {"TanhShrink", "tanh_shrink"}}) {
    table.add(names, [name = activation](Value x) {
      return activate(x, name, Release(Generation::kKeras3));
    });
  }
  table.add("Celu", "x", celu);
  table.add("Elu elu", "x", scaled_elu);
  table.add("Gelu gelu", "x", [](const FunctionCall& call) {
    return gelu(call.floats("x"), call.config.flag("approximate"));
  });
  table.add("Glu", "x", [](const FunctionCall& call) { return along_axis(call, "glu"); });
  table.add("HardShrink", "x", hard_shrink);
  table.add("LeakyRelu leaky_relu", "x alpha|negative_slope", [](const FunctionCall& call) {
    return leaky_relu(call.floats("x"), call.config.number("alpha", 0.2));
  });
  table.add("LogSoftmax log_softmax", "x axis|dim", any_log_softmax);
  table.add("Silu silu swish", "x", [](const FunctionCall& call) {
    const Value x = call.floats("x");
    const double beta = call.config.number("beta", 1);
    return beta == 1 ? swish(x) : x * sigmoid(x * beta);
  });
  table.add("Softmax softmax", "x axis|dim", any_softmax);
  table.add("SoftShrink", "x", soft_shrink);
  table.add("Sparsemax", "x",
            [](const FunctionCall& call) { return along_axis(call, "sparsemax"); });
  table.add("Squareplus", "x", squareplus);
  table.add("Threshold", "x", thresholded);
}

}  // namespace trueshape::keras
