#include "frontends/keras/tfjs_masks.h"

#include <algorithm>

#include "core/base/suggest.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/lowering.h"

namespace trueshape::keras {
namespace {

std::vector<MaskedValue> masked_values_in(const Arguments& arguments) {
  return Operand{.items = arguments.positional}.flatten();
}

bool has_mask(const MaskedValue& masked_value) { return static_cast<bool>(masked_value.mask); }

// The mask that all of a layer's outputs get, including its states.
Value mask_after(const Layer& layer, const std::vector<MaskedValue>& inputs) {
  const auto output_mask = definition_of(layer).tfjs.output_mask;
  return output_mask && std::ranges::any_of(inputs, has_mask) ? output_mask(layer, inputs)
                                                              : Value();
}

bool makes_mask(const Layer& layer) {
  return definition_of(layer).masks.marks_padding || layer.config["mask_zero"] == Json(true);
}

}  // namespace

void fail_in_tfjs(std::string_view reason) {
  throw Error({.code = Code::kTargetConfig,
               .message = fmt::format("TensorFlow.js fails here, since {}", reason),
               .suggestions = {suggest("on the Keras model, {} keeps its masks",
                                       action::Convert{Format::kTfjsGraphModel})}});
}

bool makes_masks(const Layer& model) {
  return std::ranges::any_of(layers_within(model),
                             [](const Layer* layer) { return makes_mask(*layer); });
}

TfjsMasks::TfjsMasks(const Layer& model, bool training) : keywords_{.exist = training} {
  for (const Layer* layer : layers_within(model)) {
    if (layer->kind == Layer::Kind::kSequential && layer->sublayers.front().layer->is_model())
      inlined_.insert(layer->sublayers.front().layer);
  }
}

// Searches depth first from each output in turn, and visits a call's operands from last to first.
std::vector<size_t> TfjsMasks::order_of(const Wiring& wiring) {
  std::vector<size_t> order;
  std::vector<bool> is_made(wiring.calls.size());
  std::set<std::pair<size_t, size_t>> seen;
  std::vector<std::pair<Source, bool>> stack;  // and whether its operands are done
  for (const Source output : wiring.outputs.flatten()) {
    stack.emplace_back(output, false);
    while (!stack.empty()) {
      const auto [source, is_ready] = stack.back();
      stack.pop_back();
      const Call& call = wiring.calls[source.call];
      if (is_ready) {
        if (is_made[source.call]) repeated_.insert(call.layer);
        is_made[source.call] = true;
        order.push_back(source.call);
      } else if (seen.emplace(source.call, source.index.value_or(0)).second) {
        stack.emplace_back(source, true);
        Nested<Source> operands{.items = call.arguments};
        operands.items.push_back(call.keywords);
        for (const Source operand : operands.flatten()) stack.emplace_back(operand, false);
      }
    }
  }
  for (size_t call = 0; call < is_made.size(); ++call) {
    if (!is_made[call]) order.push_back(call);
  }
  return order;
}

void TfjsMasks::repeat(const Call& call, const std::vector<std::optional<Operand>>& results) {
  const Nested<Source> operands{.items = call.arguments};
  // If the user feeds this layer's output, its operands are never computed.
  const auto is_made = [&](Source source) { return results[source.call].has_value(); };
  if (std::ranges::all_of(operands.flatten(), is_made))
    share_mask_of(gather(operands, results).flatten());
}

void TfjsMasks::share_mask_of(const std::vector<MaskedValue>& inputs) {
  if (std::ranges::none_of(inputs, has_mask)) return;
  keywords_ = {.exist = true, .mask = inputs.front().mask, .has_states = keywords_.has_states};
}

Operand TfjsMasks::apply(const Layer& layer, Arguments arguments,
                         FunctionRef<Operand(const Arguments&)> expand) {
  if (inlined_.contains(&layer)) return expand(arguments);
  const std::vector<MaskedValue> inputs = masked_values_in(arguments);
  share_mask_of(inputs);
  for (Operand& operand : arguments.positional)
    operand = operand.map(
        [](const MaskedValue& masked_value) { return MaskedValue{masked_value.value}; });
  if (!inputs.empty()) hand_over(layer, arguments);
  Operand result = layer.is_model() || definition_of(layer).call.is_time_distributed
                       ? enter(layer, [&] { return expand(arguments); })
                       : expand(arguments);
  if (makes_mask(layer)) return result;
  const Value mask = mask_after(layer, inputs);
  return result.map(
      [&](const MaskedValue& masked_value) { return MaskedValue{masked_value.value, mask}; });
}

void TfjsMasks::hand_over(const Layer& layer, Arguments& arguments) {
  const LayerDefinition& definition = definition_of(layer);
  const bool is_recurrent = definition.call.is_recurrent;
  const std::vector<MaskedValue> inputs = masked_values_in(arguments);
  if (is_recurrent && keywords_.exist) {
    if (keywords_.has_states) fail_in_tfjs("it is handed the initial state of an earlier layer");
    keywords_.has_states = inputs.size() > 1;
    if (keywords_.has_states && repeated_.contains(&layer))
      fail_in_tfjs("it has an initial state, and more than one of its outputs is used");
  }
  const Value mask = keywords_.mask;
  if (!mask || !definition.tfjs.takes_shared_mask) return;
  if (keywords_.is_stray) fail_in_tfjs("it is handed the mask of a layer at another depth");
  const Value x = inputs.front().value;
  if (is_recurrent && mask.rank() != x.rank() - 1) {
    fail_in_tfjs(fmt::format("it is handed a mask of shape {} for an input of shape {}",
                             mask.shape(), x.shape()));
  }
  if (is_recurrent) {
    x.graph().require_at_least(mask.dim(1), x.dim(1),
                               "TensorFlow.js hands it another layer's mask, of {0} steps for {1}");
  }
  arguments.keywords.keys.emplace_back("mask");
  arguments.keywords.items.push_back({MaskedValue{mask}});
}

// Expands a nested model or a TimeDistributed. If there is no keywords object yet, the inner layers
// get a temporary one.
Operand TfjsMasks::enter(const Layer& layer, FunctionRef<Operand()> expand) {
  const Keywords outer = keywords_;
  keywords_.exist = true;
  keywords_.is_stray |= !layer.is_model();
  Operand result = expand();
  keywords_.is_stray = outer.is_stray || keywords_.mask != outer.mask;
  if (!outer.exist) keywords_ = outer;
  return result;
}

}  // namespace trueshape::keras
