// Dropout and noise. They do nothing except in training.
#include <cmath>

#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

double rate_of(const LayerCall& call) {
  const double rate = call.config.number("rate");
  if (rate < 0 || rate > 1 || std::isnan(rate))
    fail(Code::kInvalidOp, "the rate {} is not from 0 to 1", rate);
  return rate;
}

// None in "noise_shape" stands for the input's size, counting from the last axis.
Shape noise_shape_of(const LayerCall& call, Value x) {
  if (!call.config.has("noise_shape")) return x.shape();
  const Json::Array& sizes = call.config["noise_shape"].as_array();
  Shape shape;
  for (int64_t axis = -std::ssize(sizes); const Json& size : sizes) {
    shape.push_back(size.is_null() ? x.dim(axis) : size.as_integer());
    ++axis;
  }
  return shape;
}

Value normal_like(Value x) {
  return ops::random(x.graph(), ops::Random::Distribution::kNormal, x.dtype(), x.shape());
}

Value dropout(const LayerCall& call, Value x) {
  return drop(x, rate_of(call), noise_shape_of(call, x));
}

Value spatial_dropout(const LayerCall& call, Value x) {
  return drop(x, rate_of(call), ones_except(x, {0, is_channels_first(call) ? 1 : -1}));
}

// TensorFlow.js has no SpatialDropout2D, but its Dropout can drop whole channels.
LayerDescriptions translate_spatial_dropout(const Layer&, LayerDescription own,
                                            GenerationChange generation_change) {
  if (generation_change.to != Generation::kTfjs) return {std::move(own)};
  const bool is_first = own.config["data_format"] == Json("channels_first");
  const Json noise = is_first ? Json::Array{{}, {}, 1, 1} : Json::Array{{}, 1, 1, {}};
  return {{"Dropout", Json::Object{{"rate", own.config["rate"]}, {"noise_shape", noise}}}};
}

Value gaussian_noise(const LayerCall& call, Value x) {
  return x + normal_like(x) * call.config.number("stddev");
}

Value gaussian_dropout(const LayerCall& call, Value x) {
  const double rate = rate_of(call);
  return rate == 1 ? x : x * (normal_like(x) * std::sqrt(rate / (1 - rate)) + 1);
}

// Drops to SELU's lowest value, then restores the mean and the variance.
Value alpha_dropout(const LayerCall& call, Value x) {
  constexpr double kLowest = -1.7580993408473766;
  const double rate = rate_of(call);
  if (rate == 1) return x;
  const double scale = 1 / std::sqrt((1 - rate) * (1 + rate * kLowest * kLowest));
  const Value kept = ops::greater_equal(uniform(call, noise_shape_of(call, x)), rate);
  return (ops::select(kept, x, kLowest) - kLowest * rate) * scale;
}

template <Value (*kDisturb)(const LayerCall&, Value)>
Value in_training(const LayerCall& call) {
  call.config.ignore({"rate", "noise_shape", "stddev", "data_format"});
  return call.training() ? kDisturb(call, call.float_input()) : call.input();
}

bool has_no_noise_shape(const Layer& layer) { return layer.config["noise_shape"].is_null(); }

}  // namespace

LayerDefinitions noise_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "AlphaDropout",
       .expand = in_training<alpha_dropout>,
       .masks = {.output = Mask::kKept},
       .tfjs = {.output_mask = first_mask}},
      {.names = "Dropout",
       .expand = in_training<dropout>,
       .masks = {.output = Mask::kKept},
       .axes = {.is_elementwise = has_no_noise_shape},
       .tfjs = {.output_mask = first_mask}},
      {.names = "GaussianDropout",
       .expand = in_training<gaussian_dropout>,
       .masks = {.output = Mask::kKept},
       .axes = {.is_elementwise = always},
       .tfjs = {.output_mask = first_mask}},
      {.names = "GaussianNoise",
       .expand = in_training<gaussian_noise>,
       .masks = {.output = Mask::kKept},
       .axes = {.is_elementwise = always},
       .tfjs = {.output_mask = first_mask}},
      {.names = "SpatialDropout1D",
       .expand = in_training<spatial_dropout>,
       .masks = {.output = Mask::kKept},
       .versions = {.retired_settings = "noise_shape trainable"},
       .tfjs = {.output_mask = first_mask}},
      {.names = "SpatialDropout2D",
       .expand = in_training<spatial_dropout>,
       .masks = {.output = Mask::kKept},
       .versions = {.retired_settings = "noise_shape trainable",
                    .translate = translate_spatial_dropout}},
      {.names = "SpatialDropout3D",
       .expand = in_training<spatial_dropout>,
       .masks = {.output = Mask::kKept},
       .versions = {.retired_settings = "noise_shape trainable"}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
