#include "core/ops/nn/conv.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

ops::Windows kernel_windows(const LayerCall& call, int rank) {
  call.config.ignore({"rank"});
  return windows_of(call, call.config.sizes("kernel_size", rank));
}

Shape kernel_shape(const ops::Windows& windows, const Dim& second_last, const Dim& last) {
  Shape shape;
  for (const ops::Window& window : windows) shape.emplace_back(window.size);
  shape.insert(shape.end(), {second_last, last});
  return shape;
}

// Adds the data format, the bias and the activation around `convolve`. The activation is applied in
// the user's order of axes.
Value convolution(const LayerCall& call, Value x, int rank, FunctionRef<Value(Value)> convolve) {
  return call.activate(with_channels_last(
      call, x, rank, [&](Value input) { return add_bias(call, convolve(input)); }));
}

Value convolve_groups(const LayerCall& call, Value x, int rank) {
  const ops::Windows windows = kernel_windows(call, rank);
  const int64_t groups = call.config.size("groups", 1);
  return convolution(call, x, rank, [&](Value input) {
    const Dim channels = call.graph().require_multiple(
        input.dim(-1), groups, "{0} channels cannot be split into {1} groups");
    const Shape shape = kernel_shape(windows, channels, call.config.size("filters"));
    return ops::conv(input, call.adapted_weight("kernel", shape), windows, groups);
  });
}

// Any further leading axes count as part of the batch.
Value conv(const LayerCall& call, int rank) {
  const Value x = call.float_input();
  if (x.is_opaque() || x.rank() <= rank + 2) return convolve_groups(call, x, rank);
  const auto sample = x.shape().end() - rank - 1;
  Shape batch(x.shape().begin(), sample);
  Shape folded = {product(batch)};
  folded.insert(folded.end(), sample, x.shape().end());
  const Value y = convolve_groups(call, ops::reshape(x, folded), rank);
  batch.insert(batch.end(), y.shape().begin() + 1, y.shape().end());
  return ops::reshape(y, batch);
}

// Keras 2 and TensorFlow.js also store `groups` for layers that do not support it.
void require_one_group(const LayerCall& call) {
  if (call.config.size("groups", 1) != 1) call.config.reject("groups");
}

Value convolve_depthwise(const LayerCall& call, Value x, std::string_view kernel_name) {
  require_one_group(call);
  const ops::Windows windows = kernel_windows(call, x.rank() - 2);
  const Shape shape = kernel_shape(windows, x.dim(-1), call.config.size("depth_multiplier", 1));
  return ops::depthwise_conv(x, call.weight(kernel_name, shape), windows);
}

Value depthwise_conv(const LayerCall& call, int rank) {
  call.config.ignore({"filters"});
  return convolution(call, call.float_input(), rank, [&](Value x) {
    return convolve_depthwise(call, x, call.is_keras3() ? "kernel" : "depthwise_kernel");
  });
}

void depthwise_weights(WeightSpecs& specs) {
  specs.learnt(specs.generation() == Generation::kKeras3 ? "kernel" : "depthwise_kernel").bias();
}

Value separable_conv(const LayerCall& call, int rank) {
  return convolution(call, call.float_input(), rank, [&](Value x) {
    const Value spread = convolve_depthwise(call, x, "depthwise_kernel");
    const ops::Windows points(rank);
    const Shape shape = kernel_shape(points, spread.dim(-1), call.config.size("filters"));
    return ops::conv(spread, call.weight("pointwise_kernel", shape), points);
  });
}

void separable_weights(WeightSpecs& specs) {
  specs.learnt("depthwise_kernel").learnt("pointwise_kernel").bias();
}

// The two kernels are applied in turn, so only the pointwise kernel and the bias are scaled.
void translate_separable_weights(const Layer& layer, GenerationChange generation_change,
                                 std::vector<StoredTensor>& weights) {
  scale_weights(std::span(weights).subspan(1), {activation_gain(layer, generation_change)});
}

Dim transposed_size(const Dim& size, const ops::Window& window, std::optional<int64_t> extra) {
  const Dim span = (size - 1) * window.stride;
  const Dim reach = Dim(window.size - 1) * window.dilation + 1;
  if (window.same) return extra ? span + floor_mod(reach, 2) + *extra : size * window.stride;
  return extra ? span + reach + *extra : span + max(reach, window.stride);
}

Value conv_transpose(const LayerCall& call, int rank) {
  require_one_group(call);
  const ops::Windows windows = kernel_windows(call, rank);
  const int64_t filters = call.config.size("filters");
  std::vector<int64_t> extra;
  if (call.config.has("output_padding")) extra = call.config.integers("output_padding");
  if (extra.size() == 1) extra.resize(rank, extra.front());
  if (!extra.empty() && std::ssize(extra) != rank) call.config.reject("output_padding");

  return convolution(call, call.float_input(), rank, [&](Value x) {
    Shape shape = x.shape();
    for (int axis = 0; axis < rank; ++axis) {
      const auto padding = extra.empty() ? std::nullopt : std::optional(extra[axis]);
      shape[axis + 1] = transposed_size(shape[axis + 1], windows[axis], padding);
    }
    shape.back() = filters;
    const Value kernel = call.weight("kernel", kernel_shape(windows, filters, x.dim(-1)));
    return ops::conv_transpose(x, kernel, windows, shape);
  });
}

// Each window's contents, as [batch, windows..., taps * channels].
Value patches_of(Value x, const ops::Windows& windows, const Shape& slid) {
  for (int axis = std::ssize(windows); axis > 0; --axis) {
    const ops::Window& window = windows[axis - 1];
    const Dim span = (slid[axis] - 1) * window.stride + 1;
    Values taps;
    for (int64_t tap = 0; tap < window.size; ++tap) {
      taps.push_back(ops::slice(x, axis, {tap, span + tap, window.stride}));
    }
    x = ops::concat(taps, -1);
  }
  return x;
}

// A convolution with a kernel of its own for each position.
Value locally_connected(const LayerCall& call, int rank) {
  if (call.config.integer("implementation", 1) != 1) call.config.reject("implementation");
  if (call.config.text("padding", "valid") != "valid") call.config.reject("padding");
  if (is_channels_first(call)) call.config.reject("data_format");
  const Value x = with_rank(call.float_input(), rank + 2);
  const ops::Windows windows = kernel_windows(call, rank);
  Shape shape = ops::windowed_shape(call.graph(), windows, x.shape());
  const Dim positions = product(std::span(shape).subspan(1, rank));
  const Dim features = product(kernel_shape(windows, x.dim(-1), 1));
  const int64_t filters = call.config.size("filters");
  const Value kernel = call.weight("kernel", {positions, features, filters});

  const Value patches =
      ops::reshape(patches_of(x, windows, shape), {x.dim(0), positions, 1, features});
  shape.back() = filters;
  const Value y = ops::reshape(ops::matmul(patches, kernel), shape);
  const Value bias = call.optional_weight("bias", {shape.begin() + 1, shape.end()});
  return call.activate(bias ? y + bias : y);
}

// Keras 2 writes these for layers that make no use of them.
constexpr Words kKernelSettings = "kernel_constraint kernel_initializer kernel_regularizer";
constexpr UnsupportedSettings kNoGroupsInKeras3 = {Generation::kKeras3, "groups", "1"};

}  // namespace

LayerDefinitions convolution_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "Conv1D Conv2D",
       .expand = conv,
       .weights = kernel_and_bias,
       .axes = {.width_setting = "filters"},
       .tfjs = {.gradient_kernel = "Conv2DBackpropFilter"}},
      {.names = "Conv3D",
       .expand = conv,
       .weights = kernel_and_bias,
       .axes = {.width_setting = "filters"}},
      {.names = "Conv1DTranspose",
       .expand = conv_transpose,
       .weights = kernel_and_bias,
       .versions = {.lacked = {kNoGroupsInKeras3}}},
      {.names = "Conv2DTranspose",
       .expand = conv_transpose,
       .weights = kernel_and_bias,
       .versions = {.lacked = {kNoGroupsInKeras3, {Generation::kTfjs, "dilation_rate", "[1, 1]"}}},
       .tfjs = {.gradient_kernel = "Conv2DBackpropFilter"}},
      {.names = "Conv3DTranspose",
       .expand = conv_transpose,
       .weights = kernel_and_bias,
       .versions = {.lacked = {kNoGroupsInKeras3,
                               {Generation::kTfjs, "dilation_rate", "[1, 1, 1]"}}}},
      {.names = "DepthwiseConv1D DepthwiseConv2D DepthwiseConv3D",
       .expand = depthwise_conv,
       .weights = depthwise_weights,
       .versions = {.lacked = {{Generation::kKeras3, kKernelSettings, kAnyValue},
                               kNoGroupsInKeras3}},
       .tfjs = {.gradient_kernel = "DepthwiseConv2dNativeBackpropFilter"}},
      {.names = "LocallyConnected1D LocallyConnected2D LocallyConnected3D",
       .expand = locally_connected,
       .weights = kernel_and_bias,
       .axes = {.channels = Channels::kFixed},  // its kernel depends on the data format
       .versions = {.only_in = Generation::kKeras2}},
      {.names = "SeparableConv1D SeparableConv2D SeparableConv3D",
       .expand = separable_conv,
       .weights = separable_weights,
       .versions = {.lacked = {{Generation::kKeras3, kKernelSettings, kAnyValue},
                               {Generation::kTfjs, kKernelSettings, kAnyValue},
                               kNoGroupsInKeras3},
                    .translate_weights = translate_separable_weights},
       .tfjs = {.gradient_kernel = "DepthwiseConv2dNativeBackpropFilter"}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
