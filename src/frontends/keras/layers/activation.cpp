#include "core/ops/math/activation.h"

#include "frontends/keras/activations.h"
#include "frontends/keras/layers/common.h"
#include "frontends/keras/layers/new_layer.h"

namespace trueshape::keras {
namespace {

Value activation(const LayerCall& call) { return call.activate(call.input()); }

// An Activation has no weights to absorb a change in the slope of `hard_sigmoid`, so a Rescaling is
// put before it.
LayerDescriptions translate_activation(const Layer& layer, LayerDescription own,
                                       GenerationChange generation_change) {
  const double gain = activation_gain(layer, generation_change);
  if (gain == 1) return {std::move(own)};
  return {new_layer::rescaling(gain), std::move(own)};
}

Value relu(const LayerCall& call) {
  std::optional<double> ceiling;
  if (call.config.has("max_value")) ceiling = call.config.number("max_value");
  return bounded_relu(call.input(), call.config.number("negative_slope", 0), ceiling,
                      call.config.number("threshold", 0));
}

// TensorFlow.js's ReLU has a ceiling, but neither a slope nor a threshold.
LayerDescriptions translate_relu(const Layer& layer, LayerDescription own,
                                 GenerationChange generation_change) {
  if (generation_change.to != Generation::kTfjs) return {std::move(own)};
  const auto number = [&](const char* key) {
    return own.config[key].is_null() ? 0 : own.config[key].as_number();
  };
  const double slope = number("negative_slope");
  if (number("threshold") != 0 || (slope != 0 && !own.config["max_value"].is_null())) {
    throw Error(unsupported_in(layer, "its threshold or slope", generation_change.to));
  }
  return {slope == 0 ? own : LayerDescription{"LeakyReLU", Json::Object{{"alpha", slope}}}};
}

// Keras 3 renamed the setting.
Value leaky_relu(const LayerCall& call) {
  const double slope = call.config.number("negative_slope", call.config.number("alpha", 0.3));
  return ops::leaky_relu(call.input(), slope);
}

LayerDescriptions translate_leaky_relu(const Layer&, LayerDescription own,
                                       GenerationChange generation_change) {
  const bool to_keras3 = generation_change.to == Generation::kKeras3;
  const char* old_key = to_keras3 ? "alpha" : "negative_slope";
  if (own.config.contains(old_key)) {
    const Json slope = own.config[old_key];
    own.config.erase(old_key);
    own.config.member(to_keras3 ? "negative_slope" : "alpha") = slope;
  }
  return {std::move(own)};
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

LayerDescriptions translate_thresholded_relu(const Layer&, LayerDescription own,
                                             GenerationChange generation_change) {
  if (generation_change.to != Generation::kKeras3) return {std::move(own)};
  return {{"ReLU", Json::Object{{"threshold", own.config["theta"]}}}};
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

// The replacement keeps the layer's name, which may be the name of an output.
std::optional<LayerDescription> softmax_as_activation(const Layer& layer) {
  if (layer.config["axis"] != Json(-1)) return std::nullopt;
  return LayerDescription{
      "Activation",
      Json::Object{{"name", layer.name}, {"activation", "softmax"}, {"trainable", true}}};
}

}  // namespace

LayerDefinitions activation_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "Activation",
       .expand = activation,
       .masks = {.output = Mask::kKept},
       .axes = {.is_elementwise = [](const Layer& layer) { return !ends_in_softmax(layer); }},
       .versions = {.translate = translate_activation},
       .tfjs = {.output_mask = first_mask}},
      {.names = "ELU",
       .expand = elu,
       .masks = {.output = Mask::kKept},
       .axes = {.is_elementwise = always}},
      {.names = "LeakyReLU",
       .expand = leaky_relu,
       .masks = {.output = Mask::kKept},
       .axes = {.is_elementwise = always},
       .versions = {.translate = translate_leaky_relu}},
      {.names = "PReLU",
       .expand = prelu,
       .weights = [](WeightSpecs& specs) { specs.learnt("alpha"); },
       .masks = {.output = Mask::kKept},
       .tfjs = {.output_mask = first_mask}},
      {.names = "ReLU",
       .expand = relu,
       .masks = {.output = Mask::kKept},
       .axes = {.is_elementwise = always},
       .versions = {.translate = translate_relu},
       .tfjs = {.output_mask = first_mask}},
      {.names = "Softmax",
       .expand = softmax,
       .masks = {.output = Mask::kKept,
                 .keywords = "mask",
                 .unmasked_equal = softmax_as_activation},
       .axes = {.channels = Channels::kByAxis},
       .tfjs = {.takes_shared_mask = true}},
      {.names = "ThresholdedReLU",
       .expand = thresholded_relu,
       .masks = {.output = Mask::kKept},
       .axes = {.is_elementwise = always},
       .versions = {.translate = translate_thresholded_relu}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
