#include "api/weights.h"

#include <unordered_map>

#include "api/file_of.h"
#include "check/analysis.h"
#include "core/base/fail.h"
#include "frontends/keras/trainable.h"
#include "train/objective/compilation.h"
#include "train/objective/saved_state.h"

namespace trueshape {
namespace {

void list_keras_layers(const keras::Document& document, LayerTree& tree) {
  using Kind = keras::Layer::Kind;
  const keras::Architecture architecture(document);
  const std::vector<const keras::Layer*> layers = layers_within(architecture.model());
  std::unordered_map<const keras::Layer*, int64_t> positions;
  for (const keras::Layer* layer : layers) {
    positions[layer] = std::ssize(tree.layers);
    const bool is_described = layer->is_model() || layer->is_traced() || !layer->weights.empty() ||
                              !layer->sublayers.empty();
    tree.layers.push_back(
        {.name = layer->name,
         .class_name = layer->class_name,
         .is_model = layer->is_model() || layer->annotation["is_model"] == Json(true),
         .is_trainable = is_marked_trainable(*layer),
         .is_listed = layer->kind != Kind::kOperation,
         .has_unknown_weights = !is_described && !layer->extra_weights.empty()});
  }
  for (const keras::Layer* layer : layers) {
    LayerTree::Layer& entry = tree.layers[positions[layer]];
    if (const Json& id = layer->annotation["id"]; id.is_integer()) entry.part = id.as_integer();
    for (const auto& [role, inner] : layer->sublayers) {
      entry.sublayers.push_back(positions[inner]);
      if (layer->kind == Kind::kSequential && inner->is_input())
        tree.layers[positions[inner]].is_listed = false;
    }
    for (const keras::Weight& weight : layer->weights) {
      if (weight.stored.empty()) continue;
      entry.weights.push_back(std::ssize(tree.weights));
      tree.weights.push_back({fmt::format("{}/{}", layer->name, weight.name), weight.stored,
                              document.weights[weight.stored.front()].tensor, weight.learnt,
                              keras::OwnedWeight{layer, &weight}.trainable()});
    }
  }
  tree.is_keras3 = document.generation == keras::Generation::kKeras3;
}

keras::Optimizer optimizer_of(const keras::Document& document) {
  return {read_compilation(document).optimizer, document.generation};
}

void require_compiled(const Model& model) {
  if (!is_compiled(model)) fail(Code::kUsage, "the model holds no optimizer");
}

template <class Items>
auto& item_at(Items& items, int64_t position, std::string_view noun) {
  if (position < 0 || position >= std::ssize(items))
    fail(Code::kUsage, "the model has no {} number {}", noun, position);
  return items[position];
}

Tensor copy_in_place_of(const StoredTensor& old, const Tensor& value, const std::string& name) {
  if (value.extents() != old.extents()) {
    fail_with_cause(name, Code::kWeightShape, "`{}` has the shape {}, but is given {}", name,
                    old.extents(), value.extents());
  }
  if (!is_plain(value.dtype()) || value.dtype() == DType::kComplex64)
    fail_with_cause(name, Code::kInputDtype, "`{}` cannot hold {}", name, value.dtype());
  return value.cast(old.dtype()).clone();
}

std::vector<std::string> names_in_optimizer(const keras::Document& document) {
  const keras::Architecture architecture(document);
  std::vector<std::string> names;
  for (const keras::Layer* layer : layers_within(architecture.model())) {
    for (const keras::Weight& weight : layer->weights) {
      if (!weight.stored.empty()) names.push_back(keras::name_in_optimizer({layer, &weight}));
    }
  }
  return names;
}

}  // namespace

keras::OptimizerState EditedModel::under_new_names(const keras::OptimizerState& state) const {
  keras::OptimizerState moved;
  for (const auto& [key, value] : state) {
    // The key of a slot is "optimizer/SLOT/WEIGHT".
    const size_t start = key.find('/', key.find('/') + 1) + 1;
    const auto found = renamed.find(key.substr(start));
    moved[found == renamed.end() ? key : key.substr(0, start) + found->second] = value;
  }
  return moved;
}

LayerTree::LayerTree(const Model& model, const Options& options) {
  if (const auto* document = file_of(model).as<keras::Document>()) {
    list_keras_layers(*document, *this);
    return;
  }
  const checking::BoundModel bound(file_of(model), options);
  for (const Variable& variable : bound.declared().graph().variables()) {
    if (!variable.initial || !is_float(variable.initial.dtype())) continue;
    weights.push_back({variable.key, {}, variable.initial, variable.trainable, variable.trainable});
  }
}

bool is_compiled(const Model& model) {
  const auto* document = file_of(model).as<keras::Document>();
  return document != nullptr && !read_compilation(*document).optimizer.is_null();
}

std::vector<OptimizerValue> optimizer_values(const Model& model) {
  require_compiled(model);
  const keras::Document& document = *file_of(model).as<keras::Document>();
  std::unordered_map<size_t, int64_t> by_place;
  for (const LayerTree::Weight& weight : LayerTree(model, {}).weights)
    by_place.emplace(weight.places.front(), std::ssize(by_place));
  std::vector<OptimizerValue> values;
  for (const std::optional<size_t> owner : owners_of_state(document, optimizer_of(document))) {
    const StoredTensor& value =
        item_at(document.optimizer_state, std::ssize(values), "optimizer variable").tensor;
    values.push_back({value, owner ? std::optional(by_place.at(*owner)) : std::nullopt});
  }
  return values;
}

EditedModel with_weights(const Model& model, const Options& options, const NewValues& values) {
  const LayerTree tree(model, options);
  std::vector<TrainedWeight> changed;
  for (const auto& [position, value] : values) {
    const LayerTree::Weight& weight = item_at(tree.weights, position, "weight");
    changed.push_back(
        {weight.name, weight.places, copy_in_place_of(weight.value, value, weight.name)});
  }
  ModelFile file = file_of(model);
  file.document->store_weights(changed, {.signature = options.signature, .tags = options.tags});
  return {model_of(std::move(file)), std::move(changed)};
}

EditedModel with_optimizer_values(const Model& model, const NewValues& values) {
  require_compiled(model);
  ModelFile file = file_of(model);
  keras::Document& document = *file.as<keras::Document>();
  for (const auto& [position, value] : values) {
    keras::StoredWeight& own = item_at(document.optimizer_state, position, "optimizer variable");
    own.tensor = StoredTensor(copy_in_place_of(own.tensor, value, own.name));
  }
  std::optional<keras::OptimizerState> state = read_state(document, optimizer_of(document));
  if (!state) fail(Code::kWeightShape, "the optimizer's state does not fit the trainable weights");
  return {.model = model_of(std::move(file)), .optimizer_state = std::move(*state)};
}

EditedModel with_trainable(const Model& model, int64_t layer, bool trainable) {
  const LayerTree tree(model, {});
  item_at(tree.layers, layer, "layer");
  ModelFile file = file_of(model);
  keras::Document& document = *file.as<keras::Document>();
  mark_trainable(document, layer, trainable);
  const keras::Document& before = *file_of(model).as<keras::Document>();
  EditedModel edited{.model = model, .has_new_settings = true};
  const std::vector<std::string> old_names = names_in_optimizer(before);
  const std::vector<std::string> new_names = names_in_optimizer(document);
  for (size_t i = 0; i < old_names.size(); ++i) {
    if (old_names[i] != new_names.at(i)) edited.renamed[old_names[i]] = new_names[i];
  }
  // A file lists slots only for the trainable weights, so the list has to be made again.
  if (!document.optimizer_state.empty()) {
    document.optimizer_state.clear();
    const Json described = keras::without_loss_scaling(read_compilation(before).optimizer);
    const bool is_known =
        !described.is_null() && find_update_rule(keras::Spec(described)) != nullptr;
    if (const auto state = is_known ? read_state(before, optimizer_of(before)) : std::nullopt)
      store_state(document, optimizer_of(before), edited.under_new_names(*state));
  }
  edited.model = model_of(std::move(file));
  return edited;
}

}  // namespace trueshape
