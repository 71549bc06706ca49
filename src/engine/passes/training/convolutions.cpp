#include <algorithm>

#include "core/ops/core.h"
#include "core/ops/nn/conv.h"
#include "engine/passes/matching.h"
#include "engine/passes/rewrites/windows.h"
#include "engine/passes/training/training.h"

namespace trueshape::passes {
namespace {

using ops::Conv;
using ops::ConvKernelGradient;
using ops::ConvTranspose;

std::optional<Values> replacement(Value value) {
  return value ? std::optional(Values{value}) : std::nullopt;
}

// --- Padding. ---

Value fold_pad(Node& node, Conv forward) {
  const std::optional<ops::Windows> windows = windows_before_pad(node.inputs[0], forward.windows);
  if (!windows) return {};
  forward.windows = *windows;
  return node.graph
      ->add(ConvKernelGradient(forward), {node.inputs[0].node().inputs[0], node.inputs[1]})
      .output();
}

// The gradient of a Pad is a Slice. This folds such a Slice into the padding of the transposed
// convolution that it crops.
Value fold_crop(const ops::Region& region, Node& source, Conv forward) {
  const std::optional<Extents> whole = static_extents(source.output().shape());
  const std::optional<Extents> begin = static_extents(region.begin);
  const std::optional<Extents> size = static_extents(region.size);
  if (!whole || !begin || !size || region.step != Extents(region.step.size(), 1) ||
      size->front() != whole->front() || size->back() != whole->back() ||
      element_count(*size) == 0) {
    return {};
  }
  for (size_t axis = 1; ops::Window& window : forward.windows) {
    if (window.same) return {};
    window.pad_before += (*begin)[axis];
    window.pad_after += (*whole)[axis] - (*begin)[axis] - (*size)[axis];
    ++axis;
  }
  return source.graph->add(ConvTranspose(forward, region.size), source.inputs).output();
}

// --- Other forms. ---

bool is_pointwise(const Conv& conv) {
  return conv.groups == 1 && std::ranges::all_of(conv.windows, [](const ops::Window& window) {
           return window.size == 1 && window.stride == 1 &&
                  window.pad_before + window.pad_after == 0;
         });
}

Value as_matrix(Value x) {
  return ops::reshape(x, {product(std::span(x.shape()).first(x.rank() - 1)), x.dim(-1)});
}

// How many outputs a depthwise convolution has for each channel. Zero for any other.
int64_t depth_multiplier(const Conv& conv, Value kernel) {
  const bool is_depthwise = conv.groups > 1 && kernel.dim(-2) == 1 && kernel.dim(-1).is_constant();
  return is_depthwise ? kernel.dim(-1).value() / conv.groups : 0;
}

Value recast_kernel_gradient(Node& node, const Conv& forward) {
  const Value x = node.inputs[0];
  const Value dy = node.inputs[1];
  const Value kernel = node.output();
  if (is_pointwise(forward))
    return ops::reshape(ops::matmul(as_matrix(x), as_matrix(dy), true), kernel.shape());
  const int64_t multiplier = depth_multiplier(forward, kernel);
  if (multiplier <= 1) return {};
  const ConvKernelGradient single({forward.windows, forward.groups * multiplier});
  return node.graph->add(single, {repeat_channels(x, multiplier), dy}).output();
}

// Without a stride, a transposed convolution is an ordinary convolution by the flipped kernel.
Value convolve_backwards(Value dy, Value kernel, Conv conv) {
  for (ops::Window& window : conv.windows) {
    const int64_t most = window.reach() - 1;
    const int64_t before = window.same ? most / 2 : window.pad_before;
    const int64_t after = window.same ? most - before : window.pad_after;
    if (window.stride != 1 || std::max(before, after) > most) return {};
    window = {.size = window.size,
              .dilation = window.dilation,
              .pad_before = most - before,
              .pad_after = most - after};
  }
  const Dim taps = product(std::span(kernel.shape()).first(conv.windows.size()));
  const Dim outputs = floor_div(kernel.dim(-1), conv.groups);
  Shape shape = kernel.shape();
  shape.end()[-2] = outputs;
  shape.back() = kernel.dim(-2) * conv.groups;
  const Value grouped = ops::reshape(kernel, {taps, kernel.dim(-2), conv.groups, outputs});
  const Value turned = ops::reshape(ops::transpose(ops::reverse(grouped, 0), {0, 3, 2, 1}), shape);
  return dy.graph().add(std::move(conv), {dy, turned}).output();
}

// The kernel for strided transposes handles only one group, so each group gets an op of its own.
Value transpose_group_by_group(Value dy, Value kernel, const ConvTranspose& op) {
  Shape shape = op.shape;
  shape.back() = kernel.dim(-2);
  const Values kernels = ops::split_evenly(kernel, -1, op.forward.groups);
  Values parts = ops::split_evenly(dy, -1, op.forward.groups);
  for (size_t i = 0; i < parts.size(); ++i)
    parts[i] = ops::conv_transpose(parts[i], kernels[i], op.forward.windows, shape);
  return ops::concat(std::move(parts), -1);
}

Value recast_transpose(Value dy, Value kernel, const ConvTranspose& op) {
  constexpr int64_t kMostGroups = 128;
  const Conv& forward = op.forward;
  if (is_pointwise(forward)) return ops::matmul(dy, as_matrix(kernel), false, true);
  const int64_t multiplier = depth_multiplier(forward, kernel);
  if (multiplier > 1) {
    ConvTranspose single({forward.windows, forward.groups * multiplier}, op.shape);
    single.shape.back() = kernel.dim(-1);
    Value each = recast_transpose(dy, kernel, single);
    if (!each) each = dy.graph().add(single, {dy, kernel}).output();
    Shape apart = op.shape;
    apart.emplace_back(multiplier);
    return ops::sum(ops::reshape(each, std::move(apart)), {-1});
  }
  if (const Value dx = convolve_backwards(dy, kernel, forward)) return dx;
  const bool has_few_groups =
      forward.groups > 1 && forward.groups <= kMostGroups && multiplier == 0;
  return has_few_groups ? transpose_group_by_group(dy, kernel, op) : Value();
}

Value recast(Node& node) {
  if (const auto* gradient = node.as<ConvKernelGradient>())
    return recast_kernel_gradient(node, gradient->forward);
  if (const auto* transpose = node.as<ConvTranspose>())
    return recast_transpose(node.inputs[0], node.inputs[1], *transpose);
  const auto* conv = node.as<Conv>();
  if (!conv || !is_pointwise(*conv) || node.inputs[1].is_constant()) return {};
  return ops::matmul(node.inputs[0], as_matrix(node.inputs[1]));
}

}  // namespace

std::optional<Values> fold_gradient_padding(Node& node) {
  if (!is_replaceable(node)) return std::nullopt;
  if (const auto* gradient = node.as<ConvKernelGradient>())
    return replacement(fold_pad(node, gradient->forward));
  const auto* slice = node.as<ops::Slice>();
  const auto* transpose = slice ? made_by<ConvTranspose>(node.inputs[0]) : nullptr;
  return replacement(transpose ? fold_crop(slice->region, node.inputs[0].node(), transpose->forward)
                               : Value());
}

std::optional<Values> lower_to_faster_convolution(Node& node) {
  if (!is_replaceable(node) || !works_in(node, DType::kFloat32)) return std::nullopt;
  const Value result = recast(node);
  return replacement(result && result.shape() == node.output().shape() ? result : Value());
}

}  // namespace trueshape::passes
