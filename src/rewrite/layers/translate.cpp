#include "rewrite/layers/translate.h"

#include "keras/layer_table.h"
#include "keras/release.h"
#include "rewrite/layers/channels_last.h"
#include "rewrite/layers/compilation.h"
#include "rewrite/layers/settings.h"
#include "rewrite/tfjs_support.h"

namespace trueshape::rewriting {
namespace {

std::string version_of(Generation generation) {
  if (generation == Generation::kTfjs) return fmt::format("tfjs-layers {}", tfjs::kVersion);
  return generation == Generation::kKeras2 ? "2.19.0" : keras::Release(generation).version();
}

// Empty for a class that is not known to be Keras's own.
std::string_view module_of(const Json& description, Generation generation) {
  const std::string& name = description.at("class_name").as_string();
  if (name == "Sequential") return "keras";
  if (description["config"].contains("input_layers")) {
    return generation == Generation::kKeras3 ? "keras.src.models.functional"
                                             : "tf_keras.src.engine.functional";
  }
  // An operation of Keras 3 may be called like a layer, but has no settings that a layer has.
  const bool is_operation =
      generation == Generation::kKeras3 && !description["config"].contains("trainable");
  const bool is_known =
      keras::find_rule({.class_name = name}) != nullptr && !name.ends_with("OpLambda");
  return name == "InputLayer" || (is_known && !is_operation) ? "keras.layers" : "";
}

// A .keras file says which module each class is from. Keras 2 reads an .h5 file that does wrongly,
// and Keras 3 one that does not: it drops an `axis` that is a list.
void spell_modules(Json& description, Dialect dialect) {
  if (dialect.generation != Generation::kKeras3 && dialect.keys != WeightKeys::kByPath) {
    for (const char* key : {"module", "registered_name", "build_config", "compile_config"})
      description.erase(key);
  } else if (const std::string_view module = module_of(description, dialect.generation);
             !module.empty() && !description.contains("module")) {
    const bool is_functional = module.ends_with("functional");
    if (is_functional) description.member("class_name") = "Functional";
    description.member("module") = module;
    description.member("registered_name") = is_functional ? "Functional" : Json();
  }
  Json& config = description.member("config");
  // Before Keras 2.2.3, a Sequential's configuration was just its layers.
  if (config.is_array()) config = Json::Object{{"name", "sequential"}, {"layers", config}};
  for (const char* key : {"layer", "backward_layer", "cell"}) {
    if (config[key].contains("class_name")) spell_modules(config.member(key), dialect);
  }
  for (const char* key : {"layers", "cells"}) {
    if (!config[key].is_array()) continue;
    for (Json& inner : config.member(key).as_array()) spell_modules(inner, dialect);
  }
}

void sign(keras::Document& document) {
  if (document.keys == WeightKeys::kByLayer)
    document.metadata = Json::Object{{"backend", "tensorflow"}};
  if (document.keys != WeightKeys::kByName) return;
  document.model.member("keras_version") = document.keras_version;
  document.metadata =
      Json::Object{{"format", "layers-model"}, {"convertedBy", "Trueshape " TRUESHAPE_VERSION}};
}

}  // namespace

keras::Document translate(const keras::Document& source, Dialect target, const LowerOptions& part,
                          bool allows_lacks, std::vector<Finding>& notes) {
  const keras::Architecture architecture(source);
  const bool keeps_configuration =
      source.generation == target.generation && part.feeds.empty() && part.outputs.empty() &&
      (target.generation != Generation::kTfjs || !has_channels_first(architecture.model()));
  if (keeps_configuration && source.keys == target.keys) return source;

  Configuration configuration =
      keeps_configuration
          ? Configuration{source.model}
          : write_configuration(source, architecture.model(), target.generation, part);
  if (!configuration.lacks.empty() && !allows_lacks) throw Error(std::move(configuration.lacks));
  for (Finding& lack : configuration.lacks) {
    lack.severity = Severity::kWarning;
    notes.push_back(std::move(lack));
  }

  const bool keeps_version =
      source.generation == target.generation && !source.keras_version.empty();
  keras::Document document{
      .file_name = source.file_name,
      .generation = target.generation,
      .keras_version = keeps_version ? source.keras_version : version_of(target.generation),
      .model = target.keys == WeightKeys::kByPath ? configuration.model
                                                  : without_tuples(configuration.model),
      .keys = target.keys,
  };
  document.model.erase("compile_config");
  spell_modules(document.model, target);
  sign(document);
  if (target.keys == source.keys && source.metadata.contains("userDefinedMetadata")) {
    document.metadata.member("userDefinedMetadata") = source.metadata["userDefinedMetadata"];
  }
  const WeightPlaces places =
      move_weights(source, architecture.model(), configuration.sources, document);
  // Losses are for the outputs that the model had.
  if (part.outputs.empty()) translate_compilation(source, places, document, notes);
  return document;
}

}  // namespace trueshape::rewriting
