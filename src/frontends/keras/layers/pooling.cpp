#include "core/ops/nn/pool.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

using Fold = ops::Reduce::Function;

template <ops::Pool::Function kFunction>
Value pooling(const LayerCall& call, int rank) {
  ops::Windows windows = windows_of(call, call.config.sizes("pool_size", rank, 2));
  if (!call.config.has("strides")) {
    for (ops::Window& window : windows) window.stride = window.size;
  }
  return with_channels_last(call, call.input(), rank,
                            [&](Value x) { return ops::pool(kFunction, x, windows); });
}

template <Fold kFold>
Value global_pooling(const LayerCall& call, int rank) {
  const Value x = with_rank(call.input(), rank + 2);
  const bool channels_first = is_channels_first(call);
  const ops::Axes axes = ops::axis_range(channels_first ? 2 : 1, rank + (channels_first ? 2 : 1));
  const bool keep_axes = call.config.flag("keepdims");
  // Only GlobalAveragePooling1D uses a mask, and not in TensorFlow.js.
  if (kFold != Fold::kMean || rank != 1 || !call.mask() || call.generation() == Generation::kTfjs) {
    return ops::reduce(kFold, x, axes, keep_axes);
  }
  const Value counts = ops::expand_dims(ops::cast(call.mask(), x.dtype()), channels_first ? 1 : 2);
  return ops::sum(x * counts, axes, keep_axes) / ops::sum(counts, axes, keep_axes);
}

// TensorFlow.js ignores "keepdims", so a Reshape puts the pooled axes back.
LayerDescriptions translate_global_pooling(const Layer&, LayerDescription own,
                                           GenerationChange generation_change) {
  if (generation_change.to != Generation::kTfjs || own.config["keepdims"] != Json(true))
    return {std::move(own)};
  const bool is_first = own.config["data_format"] == Json("channels_first");
  Json::Array shape(own.class_name.ends_with("1D") ? 1 : 2, 1);
  shape.insert(is_first ? shape.begin() : shape.end(), -1);
  own.config.erase("keepdims");
  return {std::move(own), {"Reshape", Json::Object{{"target_shape", shape}}}};
}

// Window i of n covers [floor(i * size / n), ceil((i + 1) * size / n)).
Value pool_into(Fold fold, Value x, int axis, int64_t count) {
  const Dim size = x.dim(axis);
  if (floor_mod(size, count) == 0) {
    Shape split = x.shape();
    split[axis] = count;
    split.insert(split.begin() + axis + 1, floor_div(size, count));
    return ops::reduce(fold, ops::reshape(x, split), {axis + 1});
  }
  constexpr int64_t kMostWindows = 4096;
  if (count > kMostWindows) {
    fail(Code::kUnsupportedOp, "more than {} windows of uneven size", kMostWindows);
  }
  Values windows;
  for (int64_t i = 0; i < count; ++i) {
    const Dim begin = floor_div(size * i, count);
    const Value window = ops::narrow(x, axis, begin, ceil_div(size * (i + 1), count) - begin);
    windows.push_back(ops::reduce(fold, window, {axis}, true));
  }
  return ops::concat(windows, axis);
}

template <Fold kFold>
Value adaptive_pooling(const LayerCall& call, int rank) {
  const std::vector<int64_t> counts = call.config.sizes("output_size", rank);
  return with_channels_last(call, call.input(), rank, [&](Value x) {
    for (int axis = 0; axis < rank; ++axis) x = pool_into(kFold, x, axis + 1, counts[axis]);
    return x;
  });
}

}  // namespace

LayerDefinitions pooling_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "AdaptiveAveragePooling1D AdaptiveAveragePooling2D AdaptiveAveragePooling3D",
       .expand = adaptive_pooling<Fold::kMean>,
       .versions = {.only_in = Generation::kKeras3}},
      {.names = "AdaptiveMaxPooling1D AdaptiveMaxPooling2D AdaptiveMaxPooling3D",
       .expand = adaptive_pooling<Fold::kMax>,
       .versions = {.only_in = Generation::kKeras3}},
      {.names = "AveragePooling1D AveragePooling2D AveragePooling3D",
       .expand = pooling<ops::Pool::Function::kAverage>},
      {.names = "GlobalAveragePooling1D",
       .expand = global_pooling<Fold::kMean>,
       .masks = {.keywords = "mask"},
       .axes = {.flattens = true},
       .versions = {.translate = translate_global_pooling}},
      {.names = "GlobalAveragePooling2D GlobalAveragePooling3D",
       .expand = global_pooling<Fold::kMean>,
       .axes = {.flattens = true},
       .versions = {.translate = translate_global_pooling}},
      {.names = "GlobalMaxPooling1D GlobalMaxPooling2D GlobalMaxPooling3D",
       .expand = global_pooling<Fold::kMax>,
       .axes = {.flattens = true},
       .versions = {.translate = translate_global_pooling}},
      {.names = "MaxPooling1D MaxPooling2D MaxPooling3D",
       .expand = pooling<ops::Pool::Function::kMax>},
  };
  return kLayers;
}

}  // namespace trueshape::keras
