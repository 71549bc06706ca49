#include <algorithm>
#include <ranges>

#include "core/ops/core.h"
#include "core/ops/nn/conv.h"
#include "core/ops/nn/normalize.h"
#include "core/ops/nn/pool.h"
#include "engine/passes/matching.h"
#include "engine/passes/rewrites/rewrites.h"
#include "engine/passes/rewrites/windows.h"

namespace trueshape::passes {
namespace {

// Each rule returns what replaces the node's only output, or null.

Value merge_reshapes(Value x, const Shape& shape) {
  while (made_by<ops::Reshape>(x)) x = x.node().inputs[0];
  if (x.shape() == shape) return x;
  return x.graph().add(ops::Reshape(shape), {x}).output();
}

// A transpose that keeps the order of the axes longer than one moves no element.
Value drop_idle_transpose(Node& node, const ops::Transpose& transpose) {
  const Value x = node.inputs[0];
  ops::Axes long_axes = transpose.order;
  std::erase_if(long_axes, [&](int64_t axis) { return x.dim(axis) == 1; });
  return std::ranges::is_sorted(long_axes) ? merge_reshapes(x, node.output().shape()) : Value();
}

// Drops an explicit Broadcast before a binary op, which broadcasts by itself.
Value drop_broadcast(Node& node) {
  for (const int i : {0, 1}) {
    if (made_by<ops::Broadcast>(node.inputs[i]) == nullptr ||
        node.inputs[1 - i].shape() != node.output().shape())
      continue;
    Values inputs = node.inputs;
    inputs[i] = inputs[i].node().inputs[0];
    return node.graph->add(node.op, std::move(inputs)).output();
  }
  return {};
}

// Padding values that are not negative with zeros does not change a max pool, provided that no
// window lies wholly in the padding.
Value fold_pad_into_pool(Node& node, const ops::Pool& pool) {
  const std::optional<ops::Windows> windows = windows_before_pad(node.inputs[0], pool.windows);
  if (!windows || pool.function != ops::Pool::Function::kMax) return {};
  const Value x = node.inputs[0].node().inputs[0];
  const std::optional<Clamp> clamp = as_clamp(x.node());
  const auto meets_the_image = [](const ops::Window& window) {
    return window.dilation == 1 && std::max(window.pad_before, window.pad_after) < window.size;
  };
  const auto is_never_empty = [](const Dim& size) { return size.bounds().low > 0; };
  if (!clamp || clamp->low < 0 || !std::ranges::all_of(*windows, meets_the_image) ||
      !std::ranges::all_of(x.shape() | std::views::drop(1), is_never_empty)) {
    return {};
  }
  return ops::pool(pool.function, x, *windows);
}

Value simplify_conv(Node& node, ops::Conv conv) {
  Value x = node.inputs[0];
  const Value kernel = node.inputs[1];
  if (const std::optional<ops::Windows> windows = windows_before_pad(x, conv.windows)) {
    conv.windows = *windows;
    x = x.node().inputs[0];
  }
  // With a depth multiplier, repeat the input's channels so that each has exactly one output.
  const Dim& outputs = kernel.dim(-1);
  if (conv.groups > 1 && kernel.dim(-2) == 1 && outputs.is_constant() &&
      outputs.value() > conv.groups) {
    x = repeat_channels(x, outputs.value() / conv.groups);
    conv.groups = outputs.value();
  }
  return x == node.inputs[0] ? Value() : node.graph->add(std::move(conv), {x, kernel}).output();
}

// Kernels reduce one run of neighbouring axes at a time.
Value reduce_run_by_run(ops::Reduce::Function function, Value x, const ops::Axes& axes) {
  for (auto begin = axes.begin(); begin != axes.end();) {
    auto end = begin + 1;
    while (end != axes.end() && *end == end[-1] + 1) ++end;
    x = ops::reduce(function, x, {begin, end}, true);
    begin = end;
  }
  return x;
}

bool is_one_run(const ops::Axes& axes) {
  return axes.empty() || axes.back() - axes.front() + 1 == std::ssize(axes);
}

Value simplified(Node& node) {
  if (node.as<ops::StopGradient>()) return node.inputs[0];
  if (node.as<ops::Reshape>() && made_by<ops::Reshape>(node.inputs[0])) {
    return merge_reshapes(node.inputs[0], node.output().shape());
  }
  if (const auto* transpose = node.as<ops::Transpose>())
    return drop_idle_transpose(node, *transpose);
  if (node.as<ops::Binary>()) return drop_broadcast(node);
  if (const auto* conv = node.as<ops::Conv>()) return simplify_conv(node, *conv);
  if (const auto* pool = node.as<ops::Pool>()) return fold_pad_into_pool(node, *pool);
  const auto* reduce = node.as<ops::Reduce>();
  if (reduce && works_in(node, DType::kFloat32) && !is_one_run(reduce->axes)) {
    return reduce_run_by_run(reduce->function, node.inputs[0], reduce->axes);
  }
  return {};
}

}  // namespace

std::optional<Values> decompose_normalization(Node& node) {
  const auto* normalize = node.as<ops::Normalize>();
  if (!normalize || normalize->axes.empty() || !is_replaceable(node) ||
      !works_in(node, DType::kFloat32)) {
    return std::nullopt;
  }
  const auto mean_of = [&](Value x) {
    return reduce_run_by_run(ops::Reduce::Function::kMean, x, normalize->axes);
  };
  const Value x = node.inputs[0];
  const Value mean = mean_of(x);
  const Value variance = mean_of(ops::square(x - mean));
  return Values{(x - mean) * ops::rsqrt(variance + normalize->epsilon), mean, variance};
}

std::optional<Values> simplify(Node& node) {
  if (!is_replaceable(node)) return std::nullopt;
  if (const auto* normalize = node.as<ops::Normalize>()) {
    // The kernel handles only the last axes, so group and instance normalisation are decomposed.
    const ops::Axes& axes = normalize->axes;
    const bool is_served =
        axes.empty() || (is_one_run(axes) && axes.back() == node.output().rank() - 1);
    return is_served ? std::nullopt : decompose_normalization(node);
  }
  const Value replacement = simplified(node);
  return replacement ? std::optional(Values{replacement}) : std::nullopt;
}

}  // namespace trueshape::passes
