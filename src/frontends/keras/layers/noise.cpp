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

LayerRule in_training(std::string class_name, Value (*disturb)(const LayerCall&, Value)) {
  const auto expand = [disturb](const LayerCall& call) {
    call.config.ignore({"rate", "noise_shape", "stddev", "data_format"});
    return call.training() ? disturb(call, call.float_input()) : call.input();
  };
  return {std::move(class_name), expand, Mask::kKept};
}

}  // namespace

LayerRules noise_layers() {
  return {
      in_training("AlphaDropout", alpha_dropout),
      in_training("Dropout", dropout),
      in_training("GaussianDropout", gaussian_dropout),
      in_training("GaussianNoise", gaussian_noise),
      in_training("SpatialDropout1D", spatial_dropout),
      in_training("SpatialDropout2D", spatial_dropout),
      in_training("SpatialDropout3D", spatial_dropout),
  };
}

}  // namespace trueshape::keras
