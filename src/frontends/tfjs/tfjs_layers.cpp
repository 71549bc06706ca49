#include "frontends/tfjs/tfjs_layers.h"

#include <algorithm>
#include <set>

#include "frontends/tfjs/tfjs_weights.h"

namespace trueshape {
namespace {

Json take(Json& object, std::string_view key) {
  if (!object.contains(key)) return {};
  Json value = std::move(object.member(key));
  object.erase(key);
  return value;
}

std::set<std::string> optimizer_names(const Json& manifest) {
  std::set<std::string> names;
  for (const Json& group : manifest.as_array()) {
    for (const Json& weight : group.at("weights").as_array()) {
      if (weight["group"] == Json("optimizer")) names.insert(weight.at("name").as_string());
    }
  }
  return names;
}

// A model converted from a .keras file keeps that format's keys.
bool is_path(const keras::StoredWeight& weight) {
  return weight.name.find("/vars/") != std::string::npos;
}

}  // namespace

keras::Document read_tfjs_layers(const Folder& folder, const std::string& file_name,
                                 Json model_json, Part part) {
  keras::Document document;
  document.file_name = file_name;
  if (model_json.contains("class_name")) {
    document.compile = take(model_json, "compile_config");
    if (document.compile == Json(Json::Object())) document.compile = nullptr;
    model_json = Json::Object{{"modelTopology", model_json}};
  }
  const Json manifest = take(model_json, "weightsManifest");
  if (manifest.is_null() && part != Part::kArchitecture) {
    keras::fail_without_weights(file_name, "has no weightsManifest");
  }
  if (model_json["modelTopology"].is_null() && part != Part::kWeights) {
    fail_without_architecture(file_name);
  }

  // TensorFlow.js stores the model as the topology; the converter stores an .h5 file's attributes.
  Json& topology = model_json.member("modelTopology");
  const Json& version = topology["keras_version"];
  if (version.is_string()) document.keras_version = version.as_string();
  if (topology.contains("model_config")) {
    document.model = take(topology, "model_config");
    document.compile = take(topology, "training_config");
  } else {
    document.model = take(model_json, "modelTopology");
  }
  if (model_json.contains("trainingConfig")) document.compile = take(model_json, "trainingConfig");
  document.generation = keras::generation_of(document.keras_version, document.model);
  if (part == Part::kArchitecture) return document;

  const std::set<std::string> optimizer = optimizer_names(manifest);
  for (auto& [name, tensor] : read_tfjs_weights(manifest, folder)) {
    const bool is_state = optimizer.contains(name) || name.starts_with("optimizer/vars/");
    auto& weights = is_state ? document.optimizer_state : document.weights;
    weights.push_back({.name = std::move(name), .tensor = std::move(tensor)});
  }
  const bool by_path = !document.weights.empty() && std::ranges::all_of(document.weights, is_path);
  document.keys = by_path ? keras::WeightKeys::kByPath : keras::WeightKeys::kByName;
  document.metadata = std::move(model_json);
  return document;
}

}  // namespace trueshape
