#include "core/ops/math/activation.h"

#include "frontends/keras/activations.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

Value relu(const LayerCall& call) {
  std::optional<double> ceiling;
  if (call.config.has("max_value")) ceiling = call.config.number("max_value");
  return bounded_relu(call.input(), call.config.number("negative_slope", 0), ceiling,
                      call.config.number("threshold", 0));
}

// Keras 3 renamed the setting.
Value leaky_relu(const LayerCall& call) {
  const double slope = call.config.number("negative_slope", call.config.number("alpha", 0.3));
  return ops::leaky_relu(call.input(), slope);
}

Value prelu(const LayerCall& call) {
  const Value x = call.float_input();
  require_min_rank(x, 1, "the input");
  Shape shape = x.shape();
  if (call.config.has("shared_axes")) {
    for (const int64_t axis : axes_of(call, x, "shared_axes")) shape[axis] = 1;
  }
  shape.erase(shape.begin());
  return ops::prelu(x, call.weight("alpha", shape));
}

Value elu(const LayerCall& call) {
  const double alpha = call.config.number("alpha", 1);
  const Value y = ops::elu(call.input());
  return alpha == 1 ? y : ops::leaky_relu(y, alpha);
}

Value thresholded_relu(const LayerCall& call) {
  const Value x = call.input();
  return ops::select(ops::greater(x, call.config.number("theta", 1)), x, 0);
}

Value softmax(const LayerCall& call) {
  const bool replaces =
      call.config.flag("robust_masking") || call.release().has(trait::kSoftmaxReplacesMasked);
  const Value x = call.input();
  const ops::Axes axes = axes_of(call, x);
  const Value mask =
      call.argument(1, "mask").leaf ? call.argument(1, "mask").leaf->value : call.mask();
  if (!mask) return softmax_over(x, axes);
  const double very_negative = x.dtype() == DType::kFloat16 ? -3e4 : -1e9;
  const Value kept = ops::cast(mask, x.dtype());
  const Value counts = ops::greater(kept, 0.5);
  const Value y = softmax_over(
      replaces ? ops::select(counts, x, very_negative) : x + (1 - kept) * very_negative, axes);
  return call.release().has(trait::kSoftmaxZeroesMasked) ? ops::select(counts, y, 0) : y;
}

}  // namespace

LayerRules activation_layers() {
  return {
      {"Activation", [](const LayerCall& call) { return call.activate(call.input()); },
       Mask::kKept},
      {"ELU", elu, Mask::kKept},
      {"LeakyReLU", leaky_relu, Mask::kKept},
      {"PReLU", prelu, Mask::kKept},
      {"ReLU", relu, Mask::kKept},
      {"Softmax", softmax, Mask::kKept},
      {"ThresholdedReLU", thresholded_relu, Mask::kKept},
  };
}

}  // namespace trueshape::keras
