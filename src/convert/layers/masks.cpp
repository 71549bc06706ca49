#include "convert/layers/masks.h"

#include "core/base/word_list.h"
#include "core/ir/rewrite.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/layers/new_layer.h"
#include "frontends/keras/lower.h"
#include "frontends/keras/release.h"
#include "frontends/tensorflow/flat_graph.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::converting {
namespace {

using keras::Call;
using keras::Source;
using keras::Wiring;

// A mask value that real data should never match: the lowest half float. A step counts as padding
// only if all its features equal it.
constexpr double kNeverMasked = -65504;

bool uses_masks(std::string_view class_name) {
  return !keras::definition_of(class_name).masks.keywords.empty();
}

// For each layer that can use a mask, whether it gets one. A layer counts as masked if it reads a
// bool tensor from another layer, or if it fails, which a wrong mask can cause.
std::map<std::string, bool> find_masked_layers(const Program& program) {
  const Graph& graph = program.graph();
  std::vector<bool> is_masked(graph.origins().size());
  std::vector<bool> is_reached(graph.origins().size());
  for_each_node(graph.main(), [&](const Node& node) {
    is_reached[node.origin] = is_reached[node.origin] || !node.follows_opaque;
    for (const Value operand : node.inputs) {
      if (operand.type().dtype == DType::kBool && operand.node().origin != node.origin)
        is_masked[node.origin] = true;
    }
  });
  for (const Fault& fault : graph.faults()) {
    if (fault.finding.severity == Severity::kError) is_masked[fault.origin] = true;
  }
  std::map<std::string, bool> layers;
  for (size_t i = 0; i < is_masked.size(); ++i) {
    const Origin& origin = graph.origins()[i];
    const bool is_known = is_masked[i] || (is_reached[i] && !origin.outputs.empty() &&
                                           !origin.outputs.front().is_opaque());
    if (is_known && uses_masks(origin.op)) layers[origin.name] |= is_masked[i];
  }
  return layers;
}

class MaskEditor {
 public:
  MaskEditor(const MaskEdits& edits, LayerMaker make) : edits_(edits), make_(make) {}

  Wiring edit(const Wiring& wiring) {
    std::vector<size_t> places;
    const auto moved = [&](Source source) { return Source{places[source.call], source.index}; };
    for (const Call& original : wiring.calls) {
      Call call{.layer = original.layer, .keywords = original.keywords.map(moved)};
      for (const auto& argument : original.arguments) call.arguments.push_back(argument.map(moved));
      if (edits_.shielded.contains(call.layer->name)) shield(call);
      if (edits_.given.contains(call.layer->name)) give_masks(call);
      places.push_back(add(std::move(call)).call);
    }
    edited_.inputs = wiring.inputs.map(moved);
    edited_.outputs = wiring.outputs.map(moved);
    return std::move(edited_);
  }

 private:
  Source add(Call call) {
    edited_.calls.push_back(std::move(call));
    return {edited_.calls.size() - 1, 0};
  }

  // No layer removes a mask, but a Masking layer can replace it with a mask that hides nothing.
  void shield(Call& call) {
    const keras::LayerDefinition& definition = definition_of(*call.layer);
    if (definition.masks.unmasked_equal) {
      if (const auto equal = definition.masks.unmasked_equal(*call.layer)) replace(call, *equal);
      return;
    }
    const Layer*& masking = shields_[call.layer];
    if (!masking) {
      masking = make_(call.layer->name + "_unmasked", keras::new_layer::masking(kNeverMasked));
      is_shield_.insert(masking);
    }
    const auto put_before = [&](keras::Nested<Source>& operand) {
      keras::Nested<Source>* first = &operand;
      while (!first->items.empty()) first = &first->items.front();
      if (first->leaf) *first = {add({masking, {*first}})};
    };
    put_before(call.arguments.at(0));
    if (tensorflow::words_of(definition.masks.keywords).size() < 2) return;
    // Attention also uses the masks of its values and keys.
    for (auto& operand : call.arguments | std::views::drop(1)) put_before(operand);
    for (size_t i = 0; i < call.keywords.keys.size(); ++i) {
      if (is_among(call.keywords.keys[i], definition.call.later_parameters))
        put_before(call.keywords.items[i]);
    }
  }

  void replace(Call& call, const LayerDescription& equal) {
    const Layer*& replacement = shields_[call.layer];
    if (!replacement) replacement = make_("", equal);
    call.layer = replacement;
  }

  void give_masks(Call& call) {
    const keras::LayerDefinition& definition = definition_of(*call.layer);
    const auto keywords = tensorflow::words_of(definition.masks.keywords);
    const auto later_parameters = tensorflow::words_of(definition.call.later_parameters);
    for (size_t i = 0; i < keywords.size(); ++i) {
      const bool is_positional = i == 0 || i < call.arguments.size();
      give(call, std::string(keywords[i]),
           is_positional ? call.arguments.at(i) : call.keywords[later_parameters.at(i - 1)]);
    }
  }

  void give(Call& call, const std::string& keyword, const keras::Nested<Source>& operand) {
    const std::optional<size_t> maker = find_mask_maker(operand.flatten());
    if (!maker) return;
    keras::Nested<Source>& keywords = call.keywords;
    const auto place = std::ranges::find(keywords.keys, keyword) - keywords.keys.begin();
    if (place == std::ssize(keywords.keys)) {
      keywords.keys.push_back(keyword);
      keywords.items.emplace_back();
    }
    keywords.items[place] = {mask_of(*maker)};
  }

  // The nearest upstream call that creates a mask, following first operands first. If this guess is
  // wrong, verification reports it.
  std::optional<size_t> find_mask_maker(std::vector<Source> pending) const {
    std::ranges::reverse(pending);
    std::set<size_t> seen;
    while (!pending.empty()) {
      const size_t index = pending.back().call;
      pending.pop_back();
      const Call& call = edited_.calls[index];
      if (!seen.insert(index).second || call.arguments.empty()) continue;
      if (call.layer->config["mask_zero"] == Json(true) ||
          (definition_of(*call.layer).masks.marks_padding && !is_shield_.contains(call.layer))) {
        return index;
      }
      const std::vector<Source> operands = call.arguments.front().flatten();
      pending.insert(pending.end(), operands.rbegin(), operands.rend());
    }
    return std::nullopt;
  }

  // Computes the mask of the call `maker`, with the operations that Keras 3 itself records for it.
  Source mask_of(size_t maker) {
    if (const auto known = masks_.find(maker); known != masks_.end()) return known->second;
    const Call call = edited_.calls[maker];
    const std::string stem = call.layer->name + "_mask";
    const Json& value = call.layer->config["mask_value"];
    Source mask = add({make_(stem, {"NotEqual"}),
                       {call.arguments.front(), {.constant = value.is_null() ? Json(0) : value}}});
    if (definition_of(*call.layer).masks.marks_padding)
      mask = add({make_(stem, {"Any", Json::Object{{"axis", -1}, {"keepdims", false}}}), {{mask}}});
    return masks_[maker] = mask;
  }

  const MaskEdits& edits_;
  LayerMaker make_;
  Wiring edited_;
  std::map<const Layer*, const Layer*> shields_;
  std::set<const Layer*> is_shield_;
  std::map<size_t, Source> masks_;
};

}  // namespace

void plan_mask_edits(const keras::Document& source, const LowerOptions& part,
                     keras::Document translation,
                     const std::map<std::string, std::string>& source_names, MaskEdits& edits) {
  const bool is_for_tfjs = translation.generation == Generation::kTfjs;
  if (!is_for_tfjs) translation.keras_version = keras::Release(translation.generation).version();
  const std::map<std::string, bool> before = find_masked_layers(keras::lower(source, part).program);
  // TensorFlow.js propagates masks further in training than in prediction.
  const std::map<std::string, bool> after =
      find_masked_layers(keras::lower(translation, {.training = is_for_tfjs}).program);
  for (const auto& [name, is_masked] : after) {
    const auto renamed = source_names.find(name);
    const auto original = before.find(renamed == source_names.end() ? name : renamed->second);
    if (original == before.end() || original->second == is_masked) continue;
    if (is_masked) {
      edits.shielded.insert(name);
    } else if (translation.generation == Generation::kKeras3) {
      edits.given.insert(name);
    }
  }
}

Wiring edit_masks(const Wiring& wiring, const MaskEdits& edits, LayerMaker make) {
  return MaskEditor(edits, make).edit(wiring);
}

bool masks_its_outputs(const keras::Document& document, const LowerOptions& part) {
  return std::ranges::any_of(keras::lower(document, part).output_masks,
                             [](Value mask) { return static_cast<bool>(mask); });
}

}  // namespace trueshape::converting
