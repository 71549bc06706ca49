#include <algorithm>
#include <numeric>

#include "core/base/fail.h"
#include "core/base/function_ref.h"
#include "core/base/integers.h"
#include "engine/passes/random_models/layers.h"

namespace trueshape::random_models {
namespace {

// `pattern` has a place for the number of spatial axes. `resize` gives each of the result's sides.
LayerSpec spatial_layer(const Draft& draft, const Flow& x, std::string_view pattern,
                        int64_t channels, FunctionRef<int64_t(int64_t)> resize) {
  Extents shape = sides_of(draft, x);
  for (int64_t& side : shape) side = resize(side);
  shape.insert(draft.is_channels_first ? shape.begin() : shape.end(), channels);
  return {fmt::format(fmt::runtime(pattern), x.rank() - 1),
          {{"data_format", draft.is_channels_first ? "channels_first" : "channels_last"}},
          shape};
}

int64_t slid(int64_t side, const Convolution& settings) {
  const int64_t lost = settings.padding == "valid" ? (settings.size - 1) * settings.dilation : 0;
  return ceil_div(side - lost, settings.stride);
}

Extents kernel_of(const Flow& x, int64_t size, int64_t second_last, int64_t last) {
  Extents extents(x.rank() - 1, size);
  extents.insert(extents.end(), {second_last, last});
  return extents;
}

Flow add_convolution(Draft& draft, const Flow& x, LayerSpec layer, const Convolution& settings) {
  const bool has_bias = !draft.dice.one_in(3);
  layer.config.insert(layer.config.end(), {{"kernel_size", settings.size},
                                           {"strides", settings.stride},
                                           {"dilation_rate", settings.dilation},
                                           {"padding", settings.padding},
                                           {"activation", settings.activation},
                                           {"use_bias", has_bias}});
  if (has_bias) layer.weights.push_back({"bias", {channels_of(draft, {.shape = *layer.output})}});
  return draft.add(std::move(layer), {x});
}

// Both ends of every spatial axis, as ZeroPadding and Cropping take them.
Json margins(const Flow& x, int64_t before, int64_t after) {
  const Json pair = to_json({before, after});
  return x.rank() == 2 ? pair : Json::Array(x.rank() - 1, pair);
}

}  // namespace

Convolution Convolution::random(Draft& draft, const Flow& x) {
  Dice& dice = draft.dice;
  Convolution settings{random_width(dice), dice.between(1, x.rank() == 4 ? 2 : 3)};
  if (dice.one_in(3)) (dice.one_in(3) ? settings.dilation : settings.stride) = 2;
  const bool fits = std::ranges::min(sides_of(draft, x)) > (settings.size - 1) * settings.dilation;
  if (fits && dice.one_in(2)) settings.padding = "valid";
  settings.is_grouped = dice.one_in(3);
  settings.activation = random_activation(dice);
  return settings;
}

Extents sides_of(const Draft& draft, const Flow& x) {
  const auto first = x.shape.begin() + (draft.is_channels_first ? 1 : 0);
  return {first, first + x.rank() - 1};
}

int64_t channels_of(const Draft& draft, const Flow& x) {
  return draft.is_channels_first ? x.shape.front() : x.shape.back();
}

int64_t channel_axis(const Draft& draft) { return draft.is_channels_first ? 1 : -1; }

Flow convolution(Draft& draft, const Flow& x, const Convolution& settings) {
  const int64_t channels = channels_of(draft, x);
  const int64_t groups = settings.is_grouped ? std::gcd(channels, settings.filters) : 1;
  LayerSpec layer = spatial_layer(draft, x, "Conv{}D", settings.filters,
                                  [&](int64_t side) { return slid(side, settings); });
  layer.config.insert(layer.config.end(), {{"filters", settings.filters}, {"groups", groups}});
  layer.weights = {{"kernel", kernel_of(x, settings.size, channels / groups, settings.filters)}};
  return add_convolution(draft, x, std::move(layer), settings);
}

Flow depthwise(Draft& draft, const Flow& x, const Convolution& settings, int64_t multiplier) {
  const int64_t channels = channels_of(draft, x);
  LayerSpec layer = spatial_layer(draft, x, "DepthwiseConv{}D", channels * multiplier,
                                  [&](int64_t side) { return slid(side, settings); });
  layer.config.emplace_back("depth_multiplier", multiplier);
  layer.weights = {{"depthwise_kernel", kernel_of(x, settings.size, channels, multiplier)}};
  return add_convolution(draft, x, std::move(layer), settings);
}

Flow separable(Draft& draft, const Flow& x, const Convolution& settings) {
  const int64_t channels = channels_of(draft, x);
  const int64_t multiplier = draft.dice.between(1, 2);
  LayerSpec layer = spatial_layer(draft, x, "SeparableConv{}D", settings.filters,
                                  [&](int64_t side) { return slid(side, settings); });
  layer.config.insert(layer.config.end(),
                      {{"filters", settings.filters}, {"depth_multiplier", multiplier}});
  layer.weights = {{"depthwise_kernel", kernel_of(x, settings.size, channels, multiplier)},
                   {"pointwise_kernel", kernel_of(x, 1, channels * multiplier, settings.filters)}};
  return add_convolution(draft, x, std::move(layer), settings);
}

Flow transposed(Draft& draft, const Flow& x, const Convolution& settings) {
  const int64_t reach = (settings.size - 1) * settings.dilation + 1;
  const int64_t last =
      settings.padding == "valid" ? std::max(reach, settings.stride) : settings.stride;
  LayerSpec layer =
      spatial_layer(draft, x, "Conv{}DTranspose", settings.filters,
                    [&](int64_t side) { return (side - 1) * settings.stride + last; });
  layer.config.emplace_back("filters", settings.filters);
  layer.weights = {
      {"kernel", kernel_of(x, settings.size, settings.filters, channels_of(draft, x))}};
  return add_convolution(draft, x, std::move(layer), settings);
}

Flow pooling(Draft& draft, const Flow& x, const Convolution& settings, bool takes_maximum) {
  Convolution window = settings;
  window.dilation = 1;
  const char* pattern = takes_maximum ? "MaxPooling{}D" : "AveragePooling{}D";
  LayerSpec layer = spatial_layer(draft, x, pattern, channels_of(draft, x),
                                  [&](int64_t side) { return slid(side, window); });
  layer.config.insert(
      layer.config.end(),
      {{"pool_size", window.size}, {"strides", window.stride}, {"padding", window.padding}});
  return draft.add(std::move(layer), {x});
}

Flow global_pooling(Draft& draft, const Flow& x, bool keeps_axes) {
  const char* pattern = draft.dice.among({"GlobalMaxPooling{}D", "GlobalAveragePooling{}D"});
  const int64_t channels = channels_of(draft, x);
  LayerSpec layer = spatial_layer(draft, x, pattern, channels, [](int64_t) { return 1; });
  layer.config.emplace_back("keepdims", keeps_axes);
  if (!keeps_axes) layer.output = Extents{channels};
  return draft.add(std::move(layer), {x});
}

Flow zero_padding(Draft& draft, const Flow& x) {
  const int64_t before = draft.dice.between(0, 1);
  const int64_t after = draft.dice.between(0, x.rank() == 2 ? 3 : 1);
  LayerSpec layer = spatial_layer(draft, x, "ZeroPadding{}D", channels_of(draft, x),
                                  [&](int64_t side) { return before + side + after; });
  layer.config.emplace_back("padding", margins(x, before, after));
  return draft.add(std::move(layer), {x});
}

Flow cropping(Draft& draft, const Flow& x) {
  const int64_t cut = std::min<int64_t>(std::ranges::min(sides_of(draft, x)) - 1, 2);
  const int64_t before = draft.dice.between(0, cut);
  LayerSpec layer = spatial_layer(draft, x, "Cropping{}D", channels_of(draft, x),
                                  [&](int64_t side) { return side - cut; });
  layer.config.emplace_back("cropping", margins(x, before, cut - before));
  return draft.add(std::move(layer), {x});
}

Flow up_sampling(Draft& draft, const Flow& x) {
  LayerSpec layer = spatial_layer(draft, x, "UpSampling{}D", channels_of(draft, x),
                                  [](int64_t side) { return 2 * side; });
  if (x.rank() == 3) {
    layer.config.emplace_back("interpolation", draft.dice.among({"nearest", "bilinear"}));
  }
  return draft.add(std::move(layer), {x});
}

}  // namespace trueshape::random_models
