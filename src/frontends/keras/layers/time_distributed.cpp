// TimeDistributed: one layer applied to every step of a sequence.
#include <algorithm>

#include "core/ops/control/scan.h"
#include "frontends/keras/layers/common.h"

namespace trueshape::keras {
namespace {

Operand map_tensors(const Operand& operand, FunctionRef<Value(Value)> function) {
  return operand.map([&](const MaskedValue& masked_value) {
    return MaskedValue{function(masked_value.value),
                       masked_value.mask ? function(masked_value.mask) : Value()};
  });
}

// The steps can run as one large batch, unless the inner layer is stateful or uses batch
// statistics. Keras 2 is an exception to the latter, since it takes the statistics over all steps.
bool must_go_step_by_step(const LayerCall& call, const Layer& inner) {
  return std::ranges::any_of(layers_within(inner), [&](const Layer* layer) {
    return layer->config["stateful"] == Json(true) ||
           (definition_of(*layer).call.uses_batch_statistics && layer->updates_statistics &&
            !call.release().has(trait::kTimeDistributedPoolsSteps) && call.training());
  });
}

Operand step_by_step(const LayerCall& call, const Layer& inner, const Operand& inputs,
                     int64_t steps) {
  Operand result;
  std::vector<Values> outputs;
  for (int64_t step = 0; step < steps; ++step) {
    result =
        call.invoke(inner, {map_tensors(inputs, [&](Value x) { return ops::take(x, 1, step); })});
    const std::vector<MaskedValue> masked_values = result.flatten();
    outputs.resize(masked_values.size());
    for (size_t i = 0; i < masked_values.size(); ++i) {
      outputs[i].push_back(ops::expand_dims(masked_values[i].value, 1));
    }
  }
  size_t next = 0;
  return result.map(
      [&](const MaskedValue&) { return MaskedValue{ops::concat(outputs[next++], 1)}; });
}

// Keras 2 passes on the inner layer's mask, or else the input's mask reduced to one flag per step.
Value output_mask(const LayerCall& call, Value inner) {
  const Value outer = call.mask();
  if (!call.release().has(trait::kTimeDistributedKeepsInnerMask))
    return call.mask_after_steps(outer);
  if (inner || !outer) return inner;
  return ops::reduce(ops::Reduce::Function::kAny, outer, ops::axis_range(2, outer.rank()));
}

Operand time_distributed(const LayerCall& call) {
  const Layer& inner = call.sublayer("layer");
  const Value first = call.inputs().front().value;
  require_min_rank(first, 3, "the input");
  Operand inputs = call.argument(0, "inputs");
  if (inputs.leaf) inputs.leaf->mask = call.mask();

  const Dim steps = first.dim(1);
  const auto unfold = [&](Value y) { return ops::unfold_steps(y, first.dim(0), steps); };
  const Operand outputs =
      steps.is_constant() && steps != 0 && must_go_step_by_step(call, inner)
          ? step_by_step(call, inner, inputs, steps.value())
          : map_tensors(call.invoke(inner, {map_tensors(inputs, &ops::fold_steps)}), unfold);
  return outputs.map(
      [&](const MaskedValue& y) { return MaskedValue{y.value, output_mask(call, y.mask)}; });
}

}  // namespace

LayerDefinitions time_distributed_layers() {
  static constexpr LayerDefinition kLayers[] = {
      {.names = "TimeDistributed",
       .expand = time_distributed,
       .sublayers = wrapped_layer,
       .call = {.is_time_distributed = true},
       .tfjs = {.output_mask = first_mask}},
  };
  return kLayers;
}

}  // namespace trueshape::keras
