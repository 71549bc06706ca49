// What several families of layers share.
#pragma once

#include "core/ops/core.h"
#include "core/ops/nn/window.h"
#include "frontends/keras/layers/families.h"

namespace trueshape::keras {

// Keras's `backend.epsilon()`.
constexpr double kEpsilon = 1e-7;

bool is_channels_first(const LayerCall& call);

// Applies `function`, which expects channels last, to `x`, which has `rank` spatial axes and the
// layer's data format. The result has that format too.
Value with_channels_last(const LayerCall& call, Value x, int rank,
                         FunctionRef<Value(Value)> function);

// From "strides", "dilation_rate" and "padding". Without strides, they are 1.
ops::Windows windows_of(const LayerCall& call, const std::vector<int64_t>& sizes);

// Adds the layer's bias, if it has one, along the last axis.
Value add_bias(const LayerCall& call, Value x);

// The sizes of `x` on these axes.
Shape sizes_along(Value x, const ops::Axes& axes);
// The shape of `x`, with 1 on all but these axes.
Shape ones_except(Value x, const ops::Axes& axes);
// The axes of `x` that are not among these.
ops::Axes other_axes(Value x, const ops::Axes& axes);
// The axes under `key`, as ascending axes of `x`. Without any, the last.
ops::Axes axes_of(const LayerCall& call, Value x, std::string_view key = "axis");

// A number, or nested lists of numbers, as a constant.
Value numbers_of(const LayerCall& call, std::string_view key, DType dtype);

// TensorFlow's l2_normalize.
Value l2_normalize(Value x, const ops::Axes& axes, double least_square = 1e-12);

// Repeats each element `count` times along `axis`.
Value repeat_elements(Value x, int axis, const Dim& count);

// Uniform in [low, high).
Value uniform(const LayerCall& call, Shape shape, double low = 0, double high = 1);
// Zeroes elements of `x` at `rate` and scales the others up. The choice is made for `noise_shape`,
// which broadcasts against `x`.
Value drop(Value x, double rate, Shape noise_shape);

// --- Parts of definitions. ---

// A "kernel", which LoRA may adapt, and a "bias".
void kernel_and_bias(WeightSpecs& specs);

// The layer under the setting "layer".
SublayerSpecs wrapped_layer(const Layer& layer);
// The layers that the setting `role` lists.
SublayerSpecs listed_layers(const Layer& layer, const char* role);
// A sublayer that the file does not list. It has the settings of the layer around it.
SublayerSpec implied_layer(const Layer& whole, std::string role, std::string_view class_name,
                           std::string name);

// The mask of the first input.
Value first_mask(const Layer& layer, const std::vector<MaskedValue>& inputs);

constexpr std::string_view kAnyValue = UnsupportedSettings::kAnyValue;
constexpr UnsupportedSettings kNoSeedInKeras2 = {Generation::kKeras2, "seed", kAnyValue};
constexpr UnsupportedSettings kNoDataFormatInKeras2 = {Generation::kKeras2, "data_format",
                                                       R"("channels_last")"};

}  // namespace trueshape::keras
