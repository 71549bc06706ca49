#include "frontends/keras/edits.h"

#include <cmath>
#include <random>

#include "core/base/elements.h"
#include "core/base/fail.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/settings.h"
#include "frontends/keras/traced/annotations.h"
#include "frontends/keras/traced/last_layers.h"

namespace trueshape::keras {
namespace {

// A layer's description, and the list of its model's layers that holds it.
struct Place {
  Json::Array* list = nullptr;
  size_t index = 0;
  bool is_in_traced_layer = false;  // if so, the list is that of an annotation

  Json& description() const {
    return is_in_traced_layer ? (*list)[index].member("layer") : (*list)[index];
  }
  Json& config() const { return description().member("config"); }
};

std::optional<Place> search(Json& model, const std::string& name);

// The caller is about to edit the layer, which the user's code would make in the old way again.
std::optional<Place> search_traced(Json& annotation, const std::string& name) {
  Json& unsaveable = annotation.member("unsaveable");  // adding it later would move the list
  Json::Array& list = annotation.member("sublayers").as_array();
  for (size_t i = list.size(); i-- > 0;) {
    const Place own{&list, i, true};
    const std::optional<Place> found =
        own.config()["name"] == Json(name) ? own : search(own.description(), name);
    if (!found) continue;
    unsaveable = fmt::format("its code makes `{}` as it was before", name);
    return found;
  }
  return std::nullopt;
}

// Finds a layer by name, also in nested models. If several have the name, it returns the last.
std::optional<Place> search(Json& model, const std::string& name) {
  if (annotation_of(model).contains("sublayers"))
    return search_traced(model.member(kAnnotation), name);
  Json& config = model.member("config");
  if (!config.is_array() && !config["layers"].is_array()) return std::nullopt;
  Json::Array& list = (config.is_array() ? config : config.member("layers")).as_array();
  for (size_t i = list.size(); i-- > 0;) {
    if (list[i]["config"]["name"] == Json(name)) return Place{&list, i};
    if (const std::optional<Place> inner = search(list[i], name)) return inner;
  }
  return std::nullopt;
}

Place place_of(Document& document, const std::string& name) {
  const std::optional<Place> place = search(document.model, name);
  if (!place) fail_with_cause(name, Code::kBadFile, "the model has no layer named `{}`", name);
  return *place;
}

void walk_back(const Layer& model, size_t output, std::vector<const Layer*>& way);

// Within a traced layer, only the last layer is known, so the way skips the others.
void enter_traced(const Layer& layer, size_t output, std::vector<const Layer*>& way) {
  const Layer* last = last_layer_of(layer, output);
  if (last && (last->is_model() || last->is_traced())) {
    walk_back(*last, 0, way);
  } else if (last) {
    way.push_back(last);
  }
  way.push_back(&layer);
}

void walk_back(const Layer& model, size_t output, std::vector<const Layer*>& way) {
  if (model.is_traced()) {
    enter_traced(model, output, way);
    return;
  }
  std::vector<Source> sources = model.wiring.outputs.flatten();
  if (output >= sources.size()) return;
  for (Source source = sources[output];; source = sources.front()) {
    const Call& call = model.wiring.calls[source.call];
    if (call.layer->is_model() || call.layer->is_traced()) {
      walk_back(*call.layer, source.index.value_or(0), way);
    } else if (!call.layer->is_input()) {
      way.push_back(call.layer);
    }
    if (call.arguments.empty()) return;
    sources = call.arguments.front().flatten();
    if (sources.empty()) return;
  }
}

// Glorot's uniform distribution for a kernel, and zeros for a bias.
StoredTensor fresh_weight(DType dtype, const Extents& extents) {
  return {dtype, extents, [=] {
            Tensor weight(dtype, extents);
            if (weight.rank() < 2 || weight.size() == 0) return weight;
            const auto size = static_cast<double>(weight.size());
            const double limit =
                std::sqrt(6 / (size / weight.extent(-1) + size / weight.extent(-2)));
            std::mt19937 random(weight.size());
            for (int64_t i = 0; i < weight.size(); ++i) {
              store(weight, i, (2.0 * random() / std::mt19937::max() - 1) * limit);
            }
            return weight;
          }};
}

void renew(Document& document, const Weight& weight, int axis, int64_t size) {
  for (const size_t place : weight.stored) {
    StoredTensor& tensor = document.weights[place].tensor;
    Extents extents = tensor.extents();
    if (std::ssize(extents) < -axis) continue;
    *(extents.end() + axis) = size;
    tensor = fresh_weight(tensor.dtype(), extents);
  }
  document.optimizer_state.clear();
}

// Removes "build_config" from the layer `first` and the later layers of its model, since the shapes
// that they were built for may have changed.
void forget_builds(Document& document, const std::string& first) {
  const Place place = place_of(document, first);
  for (Json& description : std::span(*place.list).subspan(place.index))
    description.erase("build_config");
}

// Adapts the head, or a layer after it, to the head's new number of units.
void follow_head(Json& config, int64_t old_units, int64_t units) {
  if (units == 1 && config["activation"] == Json("softmax"))
    config.member("activation") = "sigmoid";
  if (!config.contains("target_shape")) return;
  Json shape = unwrapped(config["target_shape"]);
  Json::Array& sizes = shape.as_array();
  if (sizes.empty() || sizes.back() != Json(old_units)) return;
  sizes.back() = units;
  config.member("target_shape") = shape;
}

// Builds the "inbound_nodes" of a layer whose only input is the output of `layer`, in the same
// syntax as `like`.
Json reading(const std::string& layer, Json like) {
  Json& call = like.as_array().at(0);
  if (!call.contains("args"))
    return Json::Array{Json(Json::Array{Json(Json::Array{layer, 0, 0, Json::Object()})})};
  Json& tensor = call.member("args").as_array().at(0).member("config");
  tensor.member("keras_history") = Json::Array{layer, 0, 0};
  return like;
}

}  // namespace

std::vector<const Layer*> layers_behind_output(const Layer& model, size_t output) {
  std::vector<const Layer*> way;
  walk_back(model, output, way);
  return way;
}

const Layer* find_head(const Layer& model, size_t output) {
  for (const Layer* layer : layers_behind_output(model, output)) {
    if (weights_within(*layer).empty()) continue;
    if (definition_of(*layer).call.is_time_distributed) layer = layer->sublayers.front().layer;
    return definition_of(*layer).axes.width_setting.empty() ? nullptr : layer;
  }
  return nullptr;
}

void change_setting(Document& document, const std::string& layer, std::string_view key,
                    const Json& value) {
  Json& config = place_of(document, layer).config();
  if (!config["layer"].is_object()) config.member(key) = value;
  for (const char* role : {"layer", "backward_layer"}) {
    if (config[role].is_object()) config.member(role).member("config").member(key) = value;
  }
  forget_builds(document, layer);
}

void resize_head(Document& document, size_t output, int64_t units) {
  const Architecture architecture(document);
  const Layer& head = *find_head(architecture.model(), output);
  const std::string_view key = definition_of(head).axes.width_setting;
  for (const Layer* layer : layers_behind_output(architecture.model(), output)) {
    if (layer->is_traced()) continue;
    Json& config = place_of(document, layer->name).config();
    follow_head(config["layer"].is_object() ? config.member("layer").member("config") : config,
                head.config.at(key).as_integer(), units);
    if (weights_within(*layer).empty()) continue;
    change_setting(document, layer->name, key, units);
    break;
  }
  for (const Weight& weight : head.weights) renew(document, weight, -1, units);
}

void insert_before_dense(Document& document, const std::string& dense, std::string_view class_name,
                         int64_t features) {
  const Architecture architecture(document);
  const std::vector<const Layer*> layers = layers_within(architecture.model());
  const Place place = place_of(document, dense);
  if (place.is_in_traced_layer)
    fail_with_cause(dense, Code::kUnsupportedOp, "`{}` is called by Python code", dense);
  const Layer& old = **std::ranges::find(layers.rbegin(), layers.rend(), dense, &Layer::name);
  for (const Weight& weight : old.weights) {
    if (weight.name != "kernel" || weight.stored.empty()) continue;
    const Extents& stored = document.weights[weight.stored.front()].tensor.extents();
    if (stored.size() == 2 && stored.front() != features) renew(document, weight, -2, features);
  }
  forget_builds(document, dense);

  std::string name = to_snake_case(class_name);
  while (std::ranges::count(layers, name, &Layer::name) > 0) name += "_1";
  Json added = place.description();
  added.member("class_name") = class_name;
  added.member("config") = Json::Object{{"name", name}, {"trainable", true}, {"dtype", "float32"}};
  // The first layer of an old Sequential declares the input.
  if (place.config().contains("batch_input_shape")) {
    added.member("config").member("batch_input_shape") = place.config()["batch_input_shape"];
    place.config().erase("batch_input_shape");
  }
  if (added.contains("inbound_nodes")) {
    added.member("name") = name;
    place.description().member("inbound_nodes") = reading(name, added["inbound_nodes"]);
  }
  place.list->insert(place.list->begin() + place.index, std::move(added));
}

}  // namespace trueshape::keras
