#include "frontends/keras/trainable.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/base/fail.h"
#include "frontends/keras/traced/annotations.h"

namespace trueshape::keras {
namespace {

using ChosenLayers = std::unordered_set<const Layer*>;

// A wrapper's settings hold the descriptions of the layers that it wraps.
void mark_wrapped(Json& settings, bool trainable) {
  if (settings.is_array()) {
    for (Json& item : settings.as_array()) mark_wrapped(item, trainable);
  } else if (settings.is_object()) {
    for (auto& [key, value] : settings.as_object()) mark_wrapped(value, trainable);
    if (settings["trainable"].is_bool()) settings.member("trainable") = trainable;
  }
}

// A shared layer has a description in each model that uses it, and all of them are marked.
void mark_chosen(const Layer& layer, Json& description, const ChosenLayers& chosen,
                 bool trainable) {
  // Keras refuses to load these two with a flag.
  if (layer.kind == Layer::Kind::kOperation || layer.is_input()) return;
  Json& config = description.member("config");
  if (chosen.contains(&layer) && config.is_object()) {
    // A user's class may refuse a setting that it has not saved itself.
    if (!layer.is_traced()) config.member("trainable") = trainable;
    if (!layer.is_model()) mark_wrapped(config, trainable);
  }
  if (layer.is_traced()) {
    Json& annotation = description.member(kAnnotation);
    if (chosen.contains(&layer)) annotation.member("trainable") = trainable;
    Json::Array& parts = annotation.member("sublayers").as_array();
    for (size_t i = 0; i < std::min(parts.size(), layer.sublayers.size()); ++i)
      mark_chosen(*layer.sublayers[i].layer, parts[i].member("layer"), chosen, trainable);
    return;
  }
  if (layer.is_model()) {
    Json::Array& inner = (config.is_array() ? config : config.member("layers")).as_array();
    for (size_t i = 0; i < std::min(inner.size(), layer.sublayers.size()); ++i)
      mark_chosen(*layer.sublayers[i].layer, inner[i], chosen, trainable);
    return;
  }
  for (const auto& [role, wrapped] : layer.sublayers) {
    if (config[role]["config"]["name"] == Json(wrapped->name))
      mark_chosen(*wrapped, config.member(role), chosen, trainable);
  }
}

// Keras pairs the weights in an .h5 file by position, and each layer has its trainable ones first.
// `after` has the new flags, but only `before` is sure to know where each weight is stored.
void reorder_weights(Document& document, const Layer& before, const Layer& after) {
  std::unordered_map<const Weight*, const Weight*> earlier;
  const std::vector<const Layer*> old_layers = layers_within(before);
  const std::vector<const Layer*> new_layers = layers_within(after);
  for (size_t i = 0; i < new_layers.size(); ++i) {
    for (size_t w = 0; w < new_layers[i]->weights.size(); ++w)
      earlier[&new_layers[i]->weights[w]] = &old_layers[i]->weights[w];
  }
  const std::vector<StoredWeight> stored = document.weights;
  for (size_t i = 0; i < after.sublayers.size(); ++i) {
    const Layer& outer = *after.sublayers[i].layer;
    std::vector<const Weight*> order;
    for (const OwnedWeight& owned : weights_within(outer)) order.push_back(earlier[owned.weight]);
    if (std::ranges::equal(order, weights_within(*before.sublayers[i].layer), {}, {},
                           &OwnedWeight::weight)) {
      continue;
    }
    std::vector<size_t> sources;
    for (const Weight* weight : order) {
      std::ranges::copy_if(weight->stored, std::back_inserter(sources),
                           [&](size_t place) { return stored[place].group == outer.name; });
    }
    std::vector<size_t> targets = sources;
    std::ranges::sort(targets);
    for (size_t k = 0; k < targets.size(); ++k) document.weights[targets[k]] = stored[sources[k]];
  }
}

}  // namespace

bool is_marked_trainable(const Layer& layer) {
  const Json& stated = layer.config.contains("trainable") ? layer.config : layer.annotation;
  return stated["trainable"] != Json(false);
}

void mark_trainable(Document& document, size_t position, bool trainable) {
  const Architecture before(document);
  const std::vector<const Layer*> chosen =
      layers_within(*layers_within(before.model()).at(position));
  mark_chosen(before.model(), document.model, {chosen.begin(), chosen.end()}, trainable);

  const Architecture after(document);
  for (const Layer* layer : layers_within(*layers_within(after.model()).at(position))) {
    if (layer->weights.empty() || is_marked_trainable(*layer) == trainable) continue;
    fail_with_cause(layer->name, Code::kUnsupportedOp,
                    "the model's configuration has no place for whether `{}` is trainable; set "
                    "that of the layer around it",
                    layer->name);
  }
  if (document.keys == WeightKeys::kByLayer)
    reorder_weights(document, before.model(), after.model());
}

}  // namespace trueshape::keras
