#include "frontends/keras/traced/traced_layer.h"

#include "core/ops/control/state.h"
#include "core/ops/core.h"
#include "frontends/keras/lowering.h"
#include "frontends/keras/traced/trace.h"
#include "frontends/tensorflow/node_call.h"

namespace trueshape::keras {
namespace {

using tensorflow::NodeDef;

// The bits of Lineage::input_axes for the axes that the model's author left free.
uint32_t free_input_axes(const Program& program) {
  uint32_t bits = 0;
  for (size_t bit = 0; bit < program.input_axes().size(); ++bit) {
    const auto [input, axis] = program.input_axes()[bit];
    const std::optional<Extents>& declared = program.inputs()[input].declared.shape;
    if (axis == 0 || (declared && axis < std::ssize(*declared) && (*declared)[axis] < 0))
      bits |= uint32_t{1} << bit;
  }
  return bits;
}

void gather_leaves(const Json& structure, std::vector<const Json*>& leaves) {
  if (structure.contains("tensor")) leaves.push_back(&structure);
  if (!structure.contains("items")) return;
  for (const Json& item : structure["items"].as_array()) gather_leaves(item, leaves);
}

// Puts each tensor and mask of `operand` at the position that `structure` gives it.
void scatter(const Operand& operand, const Json& structure, Values& tensors) {
  std::vector<const Json*> leaves;
  gather_leaves(structure, leaves);
  const std::vector<MaskedValue> given = operand.flatten();
  if (given.size() != leaves.size()) {
    fail(Code::kUnsupportedOp, "it gives {} in Keras, but {} here",
         count_of(std::ssize(leaves), "tensor"), given.size());
  }
  for (size_t i = 0; i < given.size(); ++i) {
    tensors.at(leaves[i]->at("tensor").as_integer()) = given[i].value;
    if (!leaves[i]->contains("mask")) continue;
    if (!given[i].mask) fail(Code::kUnsupportedOp, "it gives a mask in Keras, but none here");
    tensors.at(leaves[i]->at("mask").as_integer()) = given[i].mask;
  }
}

class LayerSurroundings final : public tensorflow::Surroundings {
 public:
  LayerSurroundings(Lowering& lowering, const Json& calls) : lowering_(lowering), calls_(calls) {}

  Value read(const NodeDef& variable) override {
    if (const tensorflow::Attribute* value = variable.find("value"))
      return ops::constant(lowering_.graph(), value->tensor().read());
    const LoweredWeight& weight = weight_of(variable);
    // Gradients are taken with respect to the one value that was read at the start.
    if (weight.owner.weight->learnt) return weight.value;
    return ops::read_variable(lowering_.graph(), weight.variable);
  }

  void write(const NodeDef& variable, Value value) override {
    if (variable.find("value"))
      fail(Code::kUnsupportedOp, "it changes a variable that is not one of the model's weights");
    const LoweredWeight& weight = weight_of(variable);
    if (weight.owner.weight->learnt) {
      fail(Code::kUnsupportedOp, "it changes the trainable weight {} as it runs",
           weight.owner.weight->name);
    }
    lowering_.graph().variables()[weight.variable].changes = true;
    ops::write_variable(weight.variable, ops::stop_gradient(value));
  }

  Values call_layer(const tensorflow::NodeCall& node) override {
    const Json& call = calls_.at(node.attributes.integer("call"));
    Values tensors;
    for (int i = 0; i < std::ssize(node.operands); ++i) tensors.push_back(node.tensor(i));
    const Value first = tensors.empty() ? Value() : tensors.front();
    if (call.contains("untraceable")) {
      lowering_.graph().note(
          {.code = Code::kUnsupportedOp, .message = call["untraceable"].as_string()});
      return stand_ins(lowering_.graph(), call.at("types"), first);
    }

    const bool training = call.at("training").as_bool();
    const Lowering::InBlock in_block(lowering_, node.lowering.is_in_block());
    const Operand result =
        lowering_.invoke(layer_with(call.at("layer").as_integer()),
                         {decode_operand(call.at("arguments"), tensors).items,
                          decode_operand(call.at("keywords"), tensors), Mode{training, training}});
    const bool has_failed = result.leaf && result.leaf->value.is_opaque();
    if (call["types"].is_null()) {  // Keras refused the call too
      if (has_failed) throw TypeNotKnown();
      return {};
    }
    if (has_failed) return stand_ins(lowering_.graph(), call["types"], first);
    Values outputs(call["types"].as_array().size());
    scatter(result, call.at("outputs"), outputs);
    return outputs;
  }

 private:
  const Layer& layer_with(int64_t id) const {
    const Layer* layer = lowering_.lowered().architecture->traced_as(id);
    if (!layer) fail(Code::kUnsupportedOp, "it uses a layer that the model does not hold");
    return *layer;
  }

  const LoweredWeight& weight_of(const NodeDef& variable) const {
    const Layer& owner = layer_with(variable.find("layer")->integer());
    const auto index = static_cast<size_t>(variable.find("index")->integer());
    if (index >= owner.weights.size() || owner.weights[index].stored.empty()) {
      fail(Code::kWeightMissing, "{} holds no {} for `{}`", lowering_.document().file_name,
           index < owner.weights.size() ? owner.weights[index].name : "such weight", owner.name);
    }
    const Weight& weight = owner.weights[index];
    const Extents wanted = variable.find("shape")->shape().value();
    const Extents& stored = lowering_.document().weights[weight.stored.front()].tensor.extents();
    if (wanted != stored) {
      fail(Code::kWeightShape, "its {} must have shape {}, but the stored one has {}", weight.name,
           wanted, stored);
    }
    return lowering_.variable({&owner, &weight}, to_shape(wanted));
  }

  Lowering& lowering_;
  const Json& calls_;
};

// The user's objects do not know what has been frozen since they were loaded.
Json trainable_flags(const Layer& layer) {
  Json::Array flags;
  for (const Layer* inner : layers_within(layer)) {
    if (const Json& id = inner->annotation["id"]; id.is_integer())
      flags.emplace_back(Json::Array{id, inner->updates_statistics});
  }
  return flags;
}

void add_losses(Lowering& lowering, const Json& positions, const Values& results) {
  for (const Json& position : positions.as_array())
    lowering.lowered().added_losses.push_back(results.at(position.as_integer()));
}

// Keras penalises a weight even if the call does not use it, as with a head that only trains.
void read_regularized_weights(Lowering& lowering, const Layer& layer) {
  for (const OwnedWeight& owner : weights_within(layer)) {
    if (owner.weight->regularizer.is_null() || owner.weight->stored.empty()) continue;
    const StoredWeight& stored = lowering.document().weights[owner.weight->stored.front()];
    lowering.variable(owner, to_shape(stored.tensor.extents()));
  }
}

}  // namespace

Operand expand_traced_layer(Lowering& lowering, const Layer& layer, const Arguments& arguments) {
  if (arguments.mode.training != arguments.mode.intended)
    lowering.warn(unintended_mode(lowering.release(), arguments.mode));
  if (layer.annotation["has_own_prediction"] == Json(true) && !arguments.mode.training) {
    lowering.warn(
        {.code = Code::kOutputsDiffer,
         .severity = Severity::kWarning,
         .message = "it has its own `predict_step`, but Trueshape gives what `call` returns"});
  }
  Values inputs;
  Json request = Json::Object{{"training", arguments.mode.training}};
  request.member("trainable") = trainable_flags(layer);
  request.member("arguments") = encode_operand({.items = arguments.positional}, inputs);
  request.member("keywords") = encode_operand(arguments.keywords, inputs);
  const uint32_t free_axes = free_input_axes(lowering.lowered().program);
  const Trace trace(layer.annotation, std::move(request), inputs, [&](Value x, int axis) {
    return (x.dim(axis).lineage.input_axes & free_axes) != 0;
  });

  const Json& facts = trace.facts();
  LayerSurroundings surroundings(lowering, facts["calls"]);
  try {
    const Values results = trace.lower(lowering.graph(), surroundings);
    if (lowering.lowered().program.options().training && facts["untrainable"].is_string())
      lowering.graph().note(
          {.code = Code::kUnsupportedOp, .message = facts["untrainable"].as_string()});
    read_regularized_weights(lowering, layer);
    add_losses(lowering, facts.at("losses"), results);
    // Penalties on weights count once, however often the layer is called.
    if (!lowering.first_result(layer)) add_losses(lowering, facts.at("penalties"), results);
    if (facts["training_left"].is_bool()) lowering.leave_mode(facts["training_left"].as_bool());
    return decode_operand(facts.at("outputs"), results);
  } catch (const Error& error) {
    // With the shapes that Keras gives, the layers after this one can still be checked.
    if (error.finding().code != Code::kUnsupportedOp || !facts.contains("types")) throw;
    lowering.graph().note(error.finding());
    const Value first = inputs.empty() ? Value() : inputs.front();
    return decode_operand(facts.at("outputs"), stand_ins(lowering.graph(), facts["types"], first));
  }
}

}  // namespace trueshape::keras
