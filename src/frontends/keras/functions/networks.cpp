// Products, convolutions, poolings and normalisations as functions.
#include <algorithm>

#include "core/base/elements.h"
#include "core/ops/math/einsum.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/pool.h"
#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

using namespace ops;

// In NumPy a vector counts as a row on the left, and as a column on the right.
Value matrix_product(const FunctionCall& call) {
  call.config.ignore({"a_is_sparse", "b_is_sparse"});
  const Values operands = call.together({"a", "b"});
  const auto is_turned = [&](char operand) {
    return call.config.flag(fmt::format("transpose_{}", operand)) ||
           call.config.flag(fmt::format("adjoint_{}", operand));
  };
  const bool is_row = operands[0].rank() == 1;
  const bool is_column = operands[1].rank() == 1;
  Value y =
      matmul(is_row ? expand_dims(operands[0], 0) : operands[0],
             is_column ? expand_dims(operands[1], 1) : operands[1], is_turned('a'), is_turned('b'));
  if (is_row) y = squeeze(y, {-2});
  return is_column ? squeeze(y, {-1}) : y;
}

Value contract(Value a, const Axes& a_axes, Value b, const Axes& b_axes) {
  require_same_shape(a.graph(), sizes_along(a, a_axes), sizes_along(b, b_axes));
  Shape shape;
  const auto as_rows = [&](Value x, const Axes& summed) {
    Axes order = other_axes(x, summed);
    const Shape kept = sizes_along(x, order);
    shape.insert(shape.end(), kept.begin(), kept.end());
    for (const int64_t axis : resolve_axes(summed, x.rank())) order.push_back(axis);
    return reshape(transpose(x, order), {product(kept), product(sizes_along(x, summed))});
  };
  const Value left = as_rows(a, a_axes);
  const Value right = as_rows(b, b_axes);
  return reshape(matmul(left, right, false, true), shape);
}

Value tensor_product(const FunctionCall& call) {
  const Values operands = call.together({"a", "b"});
  const Json& axes = call.config["axes"];
  if (!axes.is_array()) {
    const int64_t count = call.config.integer("axes");
    if (count < 0 || count > operands[0].rank()) call.config.reject("axes");
    return contract(operands[0], axis_range(-count, 0), operands[1], axis_range(0, count));
  }
  const auto side = [&](size_t index) { return load_all<int64_t>(literal(call, axes.at(index))); };
  return contract(operands[0], side(0), operands[1], side(1));
}

Value dot(Value a, Value b) {
  if (a.rank() == 0 || b.rank() == 0) return a * b;
  return contract(a, {-1}, b, {b.rank() == 1 ? -1 : -2});
}

Value cross(const FunctionCall& call) {
  for (const char* key : {"axis", "axisa", "axisb", "axisc"}) {
    if (call.config.integer(key, -1) != -1) call.config.reject(key);
  }
  const Values operands = call.together({"a", "b"});
  const Shape shape = broadcast_shapes(call.graph(), operands[0].shape(), operands[1].shape());
  return call.op("Cross", {broadcast_to(operands[0], shape), broadcast_to(operands[1], shape)});
}

Value summation(const FunctionCall& call) {
  if (!call.is_keras_op()) fail_unsupported("Keras 2 does not save the operands of tf.einsum");
  return einsum(call.config.text("subscripts"), call.list("operands"));
}

// TensorFlow also takes a number for every axis, with 1 for the batch and the channels.
std::vector<int64_t> spatial_sizes(const FunctionCall& call, std::string_view key, int rank,
                                   std::optional<int64_t> fallback) {
  const Json& setting = call.config[key];
  if (!setting.is_array() || std::ssize(setting.as_array()) != rank + 2) {
    return call.config.sizes(key, rank, fallback);
  }
  const std::vector<int64_t> sizes = call.config.sizes(key, rank + 2);
  const auto first = sizes.begin() + (is_channels_first(call) ? 2 : 1);
  return {first, first + rank};
}

Windows sliding(const FunctionCall& call, int rank) {
  call.config.ignore({"use_cudnn_on_gpu"});
  const std::string padding = call.config.text("padding", "valid");
  const bool same = padding == "same" || padding == "SAME";
  if (!same && padding != "valid" && padding != "VALID") call.config.reject("padding");
  const std::vector<int64_t> strides = spatial_sizes(call, "strides", rank, 1);
  const std::vector<int64_t> dilations = spatial_sizes(call, "dilation_rate", rank, 1);
  Windows windows;
  for (int axis = 0; axis < rank; ++axis) {
    windows.push_back({.stride = strides[axis], .dilation = dilations[axis], .same = same});
  }
  return windows;
}

// Applies the sliding-window function `kFunction` to the argument `x`, with its channels last.
template <Value (*kFunction)(const FunctionCall&, Value, Windows)>
Value slid(const FunctionCall& call) {
  const Value x = call["x"];
  require_min_rank(x, 3, "the input");
  const int rank = x.rank() - 2;
  return with_channels_last(
      call, x, rank, [&](Value input) { return kFunction(call, input, sliding(call, rank)); });
}

Value convolution(const FunctionCall& call, Value x, Windows windows) {
  const Value kernel = call.tensor("kernel", x.dtype());
  const Dim groups = floor_div(x.dim(-1), kernel.dim(-2));
  return conv(x, kernel, std::move(windows),
              groups.is_constant() ? std::max<int64_t>(groups.value(), 1) : 1);
}

Value depthwise(const FunctionCall& call, Value x, Windows windows) {
  const Value y = depthwise_conv(x, call.tensor("kernel", x.dtype()), std::move(windows));
  if (!call.has("points")) return y;
  return conv(y, call.tensor("points", x.dtype()), Windows(x.rank() - 2));
}

template <Pool::Function kFunction>
Value pooling(const FunctionCall& call, Value x, Windows windows) {
  const std::vector<int64_t> sizes = spatial_sizes(call, "pool_size", x.rank() - 2, {});
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    windows[axis].size = sizes[axis];
    if (!call.has("strides")) windows[axis].stride = sizes[axis];
  }
  return pool(kFunction, x, std::move(windows));
}

Value biased(const FunctionCall& call) {
  const Value x = call["x"];
  return call.op("BiasAdd", {x, call.tensor("bias", x.dtype())},
                 {{"data_format", is_channels_first(call) ? "NCHW" : "NHWC"}});
}

// The argument `name`, shaped to broadcast against `x`, or null if it was not given.
Value per_feature(const FunctionCall& call, std::string_view name, Value x) {
  if (!call.has(name)) return {};
  return reshape(call.tensor(name, x.dtype()), ones_except(x, call.axes(x)));
}

Value batch_normalized(const FunctionCall& call) {
  const Value x = call["x"];
  const auto given = [&](std::string_view name) { return per_feature(call, name, x); };
  if (!call.has("mean") || !call.has("variance")) call.config.reject("mean");
  return batch_norm(x, given("mean"), given("variance"), given("scale"), given("offset"),
                    call.config.number("epsilon", 1e-3));
}

Value scaled_and_shifted(const FunctionCall& call, Value x) {
  if (const Value scale = per_feature(call, "scale", x)) x = x * scale;
  const Value offset = per_feature(call, "offset", x);
  return offset ? x + offset : x;
}

Value layer_normalized(const FunctionCall& call) {
  const Value x = call["x"];
  const double epsilon = call.config.number("epsilon", kEpsilon);
  return scaled_and_shifted(call, normalize(x, call.axes(x), epsilon).value);
}

Value rms_normalized(const FunctionCall& call) {
  const Value x = call["x"];
  const double epsilon = call.config.number("epsilon", kEpsilon);
  return scaled_and_shifted(call, x * rsqrt(mean(square(x), call.axes(x), true) + epsilon));
}

Value locally_normalized(const FunctionCall& call) {
  return call.op("LRN", {call["x"]},
                 {{"depth_radius", call.config.integer("depth_radius", 5)},
                  {"bias", call.config.number("bias", 1)},
                  {"alpha", call.config.number("alpha", 1)},
                  {"beta", call.config.number("beta", 0.5)}});
}

// Dot-product attention. The query, key and value are [batch, steps, heads, features].
Value attended(const FunctionCall& call) {
  call.config.ignore({"flash_attention"});
  Graph& graph = call.graph();
  const Values inputs = call.together({"query", "key", "value"});
  const DType dtype = inputs[0].dtype();
  const Value scale = call.has("scale") ? call.tensor("scale", dtype)
                                        : rsqrt(size_scalar(graph, inputs[0].dim(-1), dtype));
  Value scores = einsum("btnh,bsnh->bnts", {inputs[0], inputs[1]}) * scale;
  if (call.has("bias")) scores = scores + call.tensor("bias", dtype);
  const double very_negative = dtype == DType::kFloat16 ? -3e4 : -1e38;
  if (call.has("mask")) scores = select(call.tensor("mask", DType::kBool), scores, very_negative);
  if (call.config.flag("is_causal")) {
    const Value steps = expand_dims(iota(graph, scores.dim(2)), 1);
    scores = select(less_equal(iota(graph, scores.dim(3)), steps), scores, very_negative);
  }
  return einsum("bnts,bsnh->btnh", {softmax(scores), inputs[2]});
}

Value dropped(const FunctionCall& call) {
  const Value x = call["x"];
  return drop(x, call.config.number("rate"),
              call.has("noise_shape") ? call.integers("noise_shape") : x.shape());
}

Value binary_crossentropy(const FunctionCall& call) {
  const Value output = call["output"];
  const Value target = call.tensor("target", output.dtype());
  if (call.config.flag("from_logits")) return softplus(output) - output * target;
  const Value chance = clip(output, kEpsilon, 1 - kEpsilon);
  const double margin = call.is_keras_op() ? 0 : kEpsilon;
  return -(target * log(chance + margin) + (1 - target) * log(1 - chance + margin));
}

Value categorical_crossentropy(const FunctionCall& call) {
  const Value output = call["output"];
  const int64_t axis = call.config.integer("axis", -1);
  const Value logs = call.config.flag("from_logits")
                         ? log_softmax(output, axis)
                         : log(clip(output / sum(output, {axis}, true), kEpsilon, 1 - kEpsilon));
  return -sum(call.tensor("target", output.dtype()) * logs, {axis});
}

}  // namespace

void add_network_functions(FunctionTable& table) {
  table.add("Matmul matmul", "a b|x2", matrix_product);
  table.add("Tensordot tensordot", "a b|x2", tensor_product);
  table.add("Dot", dot);
  table.add("Inner", [](Value a, Value b) { return contract(a, {-1}, b, {-1}); });
  table.add("Outer", [](Value a, Value b) { return reshape(a, {-1, 1}) * reshape(b, {-1}); });
  table.add("Cross", "a b", cross);
  table.add("Einsum einsum", "*operands", summation);

  constexpr std::string_view kConvolution =
      "x kernel|filter|filters|depthwise_filter|depthwise_kernel points|pointwise_filter|"
      "pointwise_kernel strides|stride dilation_rate|dilations|rate";
  table.add("Conv conv1d conv2d conv3d convolution", kConvolution, slid<convolution>);
  table.add("DepthwiseConv SeparableConv depthwise_conv2d separable_conv2d", kConvolution,
            slid<depthwise>);
  table.add("AveragePool avg_pool avg_pool1d avg_pool2d avg_pool3d", "x pool_size|ksize",
            slid<pooling<Pool::Function::kAverage>>);
  table.add("MaxPool max_pool max_pool1d max_pool2d max_pool3d", "x pool_size|ksize",
            slid<pooling<Pool::Function::kMax>>);

  table.add("bias_add", "x", biased);
  table.add("BatchNorm", "x mean variance offset scale", batch_normalized);
  table.add("LayerNorm", "x scale|gamma offset|beta", layer_normalized);
  table.add("RMSNorm", "x scale", rms_normalized);
  table.add("local_response_normalization", "x", locally_normalized);
  table.add("DotProductAttention", "query key value bias mask scale", attended);
  table.add("dropout", "x", dropped);
  table.add("BinaryCrossentropy keras.backend.binary_crossentropy", "target output",
            binary_crossentropy);
  table.add("CategoricalCrossentropy keras.backend.categorical_crossentropy", "target output",
            categorical_crossentropy);
}

}  // namespace trueshape::keras
