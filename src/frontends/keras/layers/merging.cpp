#include <algorithm>

#include "frontends/keras/layers/common.h"
#include "frontends/keras/tfjs_masks.h"

namespace trueshape::keras {
namespace {

using Function = ops::Binary::Function;
using MaskedValues = std::vector<MaskedValue>;

// The inputs in one dtype: integers that meet floats become floats.
MaskedValues operands_of(const LayerCall& call) {
  MaskedValues inputs = call.inputs();
  if (call.release().has(trait::kDropsMasksOfListedInputs)) {
    for (MaskedValue& input : inputs) input.mask = {};
  }
  const auto is_real = [](const MaskedValue& input) { return is_float(input.value.dtype()); };
  if (std::ranges::any_of(inputs, is_real)) {
    for (MaskedValue& input : inputs) input.value = ops::cast(input.value, call.dtype());
  }
  return inputs;
}

void require_two(const MaskedValues& inputs) {
  if (inputs.size() != 2) fail(Code::kShapeMismatch, "it takes 2 tensors, not {}", inputs.size());
}

// Unlike NumPy, Keras keeps the batch axes aligned: a tensor of lower rank gets its new axes after
// the batch axis.
MaskedValues aligned(MaskedValues inputs) {
  int rank = 0;
  for (const MaskedValue& input : inputs) rank = std::max(rank, input.value.rank());
  for (auto& [value, mask] : inputs) {
    while (value.rank() > 0 && value.rank() < rank) value = ops::expand_dims(value, 1);
  }
  return inputs;
}

Value merged_mask(const LayerCall& call, const MaskedValues& inputs) {
  const bool by_any = call.release().has(trait::kMergesMasksByAny);
  Value merged;
  for (const auto& [value, mask] : inputs) {
    if (!mask && by_any) return {};
    if (!mask) continue;
    merged = merged ? ops::binary(by_any ? Function::kOr : Function::kAnd, merged, mask) : mask;
  }
  return merged;
}

// Leaves masked steps out of a product, a minimum and a maximum.
MaskedValue combine_unmasked(Function function, MaskedValue a, MaskedValue b) {
  const auto unless_masked = [](const MaskedValue& input, Value otherwise) {
    if (!input.mask) return input.value;
    return ops::select(ops::expand_dims(input.mask, -1), input.value, otherwise);
  };
  const Value either = a.mask && b.mask ? ops::logical_or(a.mask, b.mask) : Value();
  if (function == Function::kMul) {
    const Value one = ops::scalar_like(a.value, 1);
    return {unless_masked(a, one) * unless_masked(b, one), either};
  }
  const Value right = unless_masked(b, a.value);
  return {ops::binary(function, unless_masked(a, right), right), either};
}

MaskedValue merge(const LayerCall& call, Function function) {
  const MaskedValues inputs = aligned(operands_of(call));
  const bool skips_masked = call.release().has(trait::kMergesMasksByAny) &&
                            function != Function::kAdd && function != Function::kSub;
  MaskedValue merged = inputs.front();
  for (const MaskedValue& next : std::span(inputs).subspan(1)) {
    merged = skips_masked ? combine_unmasked(function, merged, next)
                          : MaskedValue{ops::binary(function, merged.value, next.value)};
  }
  if (skips_masked && function == Function::kMul && merged.mask) {
    merged.value = ops::select(ops::expand_dims(merged.mask, -1), merged.value, 0);
  }
  return {merged.value, merged_mask(call, inputs)};
}

MaskedValue subtract(const LayerCall& call) {
  require_two(call.inputs());
  return merge(call, Function::kSub);
}

MaskedValue average(const LayerCall& call) {
  const auto [total, mask] = merge(call, Function::kAdd);
  return {ops::cast(total, call.dtype()) / static_cast<double>(call.inputs().size()), mask};
}

// TensorFlow.js leaves out the last input's mask, and gives the result an extra leading axis.
Value merged_mask_in_tfjs(const Layer&, const MaskedValues& inputs) {
  Value mask = inputs.front().mask;
  for (size_t i = 1; i + 1 < inputs.size(); ++i) {
    if (!mask || !inputs[i].mask) fail_in_tfjs("only some of the inputs have a mask");
    mask = ops::logical_and(mask, inputs[i].mask);
  }
  return mask ? ops::expand_dims(mask, 0) : Value();
}

Value concatenated_mask(const LayerCall& call, const MaskedValues& inputs, int axis) {
  if (std::ranges::none_of(inputs,
                           [](const MaskedValue& input) { return static_cast<bool>(input.mask); }))
    return {};
  const int last = inputs.front().value.rank() - 1;
  if (axis == last) return merged_mask(call, inputs);
  Values masks;
  for (const auto& [value, mask] : inputs) {
    const Shape steps = sizes_along(value, ops::axis_range(0, last));
    masks.push_back(mask ? mask : ops::full(call.graph(), DType::kBool, steps, 1));
  }
  return ops::concat(masks, axis);
}

MaskedValue concatenate(const LayerCall& call) {
  const MaskedValues inputs = operands_of(call);
  const int axis = inputs.front().value.resolve_axis(call.config.integer("axis", -1));
  Values parts;
  for (const MaskedValue& input : inputs) parts.push_back(input.value);
  const Value joined = ops::concat(parts, axis);
  return {joined, concatenated_mask(call, inputs, axis)};
}

Value concatenated_mask_in_tfjs(const Layer& layer, const MaskedValues& inputs) {
  Values parts;
  for (const auto& [value, mask] : inputs) {
    parts.push_back(!mask ? ops::full(value.graph(), DType::kBool, value.shape(), 1)
                    : mask.rank() < value.rank() ? ops::expand_dims(mask, -1)
                                                 : mask);
  }
  const Json& axis = layer.config["axis"];
  try {
    const Value joined = ops::concat(parts, axis.is_integer() ? axis.as_integer() : -1);
    return ops::reduce(ops::Reduce::Function::kAll, joined, {-1});
  } catch (const Error&) {
    fail_in_tfjs("it cannot join the masks of the inputs");
  }
}

// For each sample, contracts one axis of each input. The result has the remaining axes of the first
// input, and then those of the second.
Value dot(const LayerCall& call) {
  const MaskedValues inputs = operands_of(call);
  require_two(inputs);
  const std::vector<int64_t> axes = call.config.integers("axes");
  if (axes.empty() || axes.size() > 2) call.config.reject("axes");
  Shape shape = {inputs[0].value.dim(0)};
  const auto as_rows = [&](Value x, int64_t axis) {
    if (x.resolve_axis(axis) == 0) fail(Code::kInvalidOp, "it cannot contract the batch");
    if (call.config.flag("normalize")) x = l2_normalize(x, {axis});
    const Shape kept = sizes_along(x, other_axes(x, {0, axis}));
    shape.insert(shape.end(), kept.begin(), kept.end());
    return ops::reshape(ops::move_axis(x, axis, -1), {x.dim(0), product(kept), x.dim(axis)});
  };
  const Value left = as_rows(inputs[0].value, axes.front());
  const Value right = as_rows(inputs[1].value, axes.back());
  call.graph().require_equal(left.dim(2), right.dim(2), "cannot contract sizes {0} and {1}");
  if (shape.size() == 1) shape.emplace_back(1);
  return ops::reshape(ops::matmul(left, right, false, true), shape);
}

}  // namespace

LayerDefinitions merge_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "Add",
       .expand = [](const LayerCall& call) { return merge(call, Function::kAdd); },
       .axes = {.is_elementwise = always},
       .tfjs = {.output_mask = merged_mask_in_tfjs}},
      {.names = "Average",
       .expand = average,
       .axes = {.is_elementwise = always},
       .tfjs = {.output_mask = merged_mask_in_tfjs}},
      {.names = "Concatenate",
       .expand = concatenate,
       .axes = {.channels = Channels::kByAxis},
       .tfjs = {.output_mask = concatenated_mask_in_tfjs, .free_sizes = FreeSizes::kCompared}},
      {.names = "Dot", .expand = dot},
      {.names = "Maximum",
       .expand = [](const LayerCall& call) { return merge(call, Function::kMax); },
       .axes = {.is_elementwise = always},
       .tfjs = {.output_mask = merged_mask_in_tfjs}},
      {.names = "Minimum",
       .expand = [](const LayerCall& call) { return merge(call, Function::kMin); },
       .axes = {.is_elementwise = always},
       .tfjs = {.output_mask = merged_mask_in_tfjs}},
      {.names = "Multiply",
       .expand = [](const LayerCall& call) { return merge(call, Function::kMul); },
       .axes = {.is_elementwise = always},
       .tfjs = {.output_mask = merged_mask_in_tfjs}},
      {.names = "Subtract", .expand = subtract, .axes = {.is_elementwise = always}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
