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
  // Only GlobalAveragePooling1D heeds a mask, and not in TensorFlow.js.
  if (kFold != Fold::kMean || rank != 1 || !call.mask() || call.generation() == Generation::kTfjs) {
    return ops::reduce(kFold, x, axes, keep_axes);
  }
  const Value counts = ops::expand_dims(ops::cast(call.mask(), x.dtype()), channels_first ? 1 : 2);
  return ops::sum(x * counts, axes, keep_axes) / ops::sum(counts, axes, keep_axes);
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

LayerRules pooling_layers() {
  LayerRules rules;
  add_for_each_rank(rules, "AdaptiveAveragePooling{}D", adaptive_pooling<Fold::kMean>);
  add_for_each_rank(rules, "AdaptiveMaxPooling{}D", adaptive_pooling<Fold::kMax>);
  add_for_each_rank(rules, "AveragePooling{}D", pooling<ops::Pool::Function::kAverage>);
  add_for_each_rank(rules, "GlobalAveragePooling{}D", global_pooling<Fold::kMean>);
  add_for_each_rank(rules, "GlobalMaxPooling{}D", global_pooling<Fold::kMax>);
  add_for_each_rank(rules, "MaxPooling{}D", pooling<ops::Pool::Function::kMax>);
  return rules;
}

}  // namespace trueshape::keras
