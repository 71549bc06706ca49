#include "frontends/keras/layers/common.h"

#include <algorithm>

#include "core/base/integers.h"
#include "frontends/keras/literals.h"

namespace trueshape::keras {

bool is_channels_first(const LayerCall& call) {
  const std::string format = call.config.text("data_format", "channels_last");
  // TensorFlow's functions spell it as "NHWC" or "NCHW".
  if (format == "channels_first" || format.starts_with("NC")) return true;
  if (format != "channels_last" && !format.ends_with("WC")) call.config.reject("data_format");
  return false;
}

Value with_channels_last(const LayerCall& call, Value x, int rank,
                         FunctionRef<Value(Value)> function) {
  x = with_rank(x, rank + 2, call.dtype());
  if (!is_channels_first(call)) return function(x);
  return ops::to_channels_first(function(ops::to_channels_last(x)));
}

ops::Windows windows_of(const LayerCall& call, const std::vector<int64_t>& sizes) {
  const int rank = static_cast<int>(sizes.size());
  const std::vector<int64_t> strides = call.config.sizes("strides", rank, 1);
  const std::vector<int64_t> dilations = call.config.sizes("dilation_rate", rank, 1);
  const std::string padding = call.config.text("padding", "valid");
  if (padding != "valid" && padding != "same" && padding != "causal") call.config.reject("padding");
  ops::Windows windows;
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t history = checked_multiply(sizes[axis] - 1, dilations[axis]);
    windows.push_back({.size = sizes[axis],
                       .stride = strides[axis],
                       .dilation = dilations[axis],
                       .same = padding == "same",
                       .pad_before = padding == "causal" ? history : 0});
  }
  return windows;
}

Value add_bias(const LayerCall& call, Value x) {
  return call.has_weight("bias") ? x + call.weight("bias", {x.dim(-1)}) : x;
}

Shape sizes_along(Value x, const ops::Axes& axes) {
  Shape shape;
  for (const int64_t axis : axes) shape.push_back(x.dim(axis));
  return shape;
}

Shape ones_except(Value x, const ops::Axes& axes) {
  Shape shape(x.rank(), 1);
  for (const int64_t axis : axes) shape[x.resolve_axis(axis)] = x.dim(axis);
  return shape;
}

ops::Axes other_axes(Value x, const ops::Axes& axes) {
  ops::Axes others = ops::all_axes(x);
  for (const int64_t axis : axes) std::erase(others, x.resolve_axis(axis));
  return others;
}

ops::Axes axes_of(const LayerCall& call, Value x, std::string_view key) {
  ops::Axes axes = ops::resolve_axes(call.config.integers(key, -1), x.rank());
  std::ranges::sort(axes);
  return axes;
}

Value numbers_of(const LayerCall& call, std::string_view key, DType dtype) {
  return tensor_of(call, {.constant = call.config[key]}, dtype);
}

Value l2_normalize(Value x, const ops::Axes& axes, double least_square) {
  return x * ops::rsqrt(ops::maximum(ops::sum(ops::square(x), axes, true), least_square));
}

Value repeat_elements(Value x, int axis, const Dim& count) {
  Shape spread = x.shape();
  spread.insert(spread.begin() + axis + 1, count);
  Shape shape = x.shape();
  shape[axis] = shape[axis] * count;
  return ops::reshape(ops::broadcast_to(ops::expand_dims(x, axis + 1), spread), shape);
}

Value uniform(const LayerCall& call, Shape shape, double low, double high) {
  const Value unit = ops::random(call.graph(), ops::Random::Distribution::kUniform, call.dtype(),
                                 std::move(shape));
  return low == 0 && high == 1 ? unit : unit * (high - low) + low;
}

Value drop(Value x, double rate, Shape noise_shape) {
  if (rate == 0) return x;
  if (rate >= 1) return ops::zeros_like(x);
  const Value chance = ops::random(x.graph(), ops::Random::Distribution::kUniform, DType::kFloat32,
                                   std::move(noise_shape));
  return x * (ops::cast(ops::greater_equal(chance, rate), x.dtype()) * (1 / (1 - rate)));
}

void kernel_and_bias(WeightSpecs& specs) { specs.learnt("kernel").bias().lora(); }

SublayerSpecs wrapped_layer(const Layer& layer) { return {{"layer", layer.config.at("layer")}}; }

SublayerSpecs listed_layers(const Layer& layer, const char* role) {
  SublayerSpecs specs;
  for (const Json& item : layer.config.at(role).as_array()) specs.push_back({role, item});
  return specs;
}

SublayerSpec implied_layer(const Layer& whole, std::string role, std::string_view class_name,
                           std::string name) {
  Json config = whole.config;
  config.member("name") = std::move(name);
  return {std::move(role), Json::Object{{"class_name", class_name}, {"config", std::move(config)}}};
}

Value first_mask(const Layer&, const std::vector<MaskedValue>& inputs) {
  return inputs.front().mask;
}

}  // namespace trueshape::keras
