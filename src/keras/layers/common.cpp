#include "keras/layers/common.h"

#include <algorithm>

#include "base/elements.h"
#include "base/integers.h"

namespace trueshape::keras {
namespace {

void gather_numbers(const Json& json, std::vector<double>& numbers) {
  if (!json.is_array()) return numbers.push_back(json.as_number());
  for (const Json& item : json.as_array()) gather_numbers(unwrapped(item), numbers);
}

}  // namespace

bool is_channels_first(const LayerCall& call) {
  const std::string format = call.config.text("data_format", "channels_last");
  if (format != "channels_last" && format != "channels_first") call.config.reject("data_format");
  return format == "channels_first";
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
  Extents extents;
  for (const Json* level = &call.config[key]; level->is_array(); level = &unwrapped(level->at(0))) {
    extents.push_back(std::ssize(level->as_array()));
  }
  std::vector<double> numbers;
  gather_numbers(call.config[key], numbers);
  if (std::ssize(numbers) != element_count(extents)) {
    fail(Code::kBadFile, "the lists in the setting `{}` differ in length", key);
  }
  return ops::constant(call.graph(), make_floats(dtype, std::move(extents), numbers));
}

Value l2_normalize(Value x, const ops::Axes& axes) {
  return x * ops::rsqrt(ops::maximum(ops::sum(ops::square(x), axes, true), 1e-12));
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

}  // namespace trueshape::keras
