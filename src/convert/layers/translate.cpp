#include "convert/layers/translate.h"

#include "convert/layers/channels_last.h"
#include "convert/layers/compilation.h"
#include "convert/layers/lambdas/lambda_replacer.h"
#include "convert/layers/settings.h"
#include "convert/tfjs_support.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/release.h"
#include "frontends/keras/tfjs_masks.h"
#include "frontends/keras/traced/annotations.h"

namespace trueshape::converting {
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
  // A Keras 3 operation may share a layer's class name, but has no `trainable` setting.
  const bool is_operation =
      generation == Generation::kKeras3 && !description["config"].contains("trainable");
  const keras::LayerDefinition& definition = keras::definition_of(name);
  const bool is_known = definition.has_expansion() && !definition.call.wraps_function &&
                        !definition.versions.holds_python;
  return name == "InputLayer" || (is_known && !is_operation) ? "keras.layers" : "";
}

// Adds or removes the `module` of each class. A .keras file always has it. In an .h5 file, Keras 2
// misreads it, whereas Keras 3 needs it, or else drops an `axis` that is a list.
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

// A translation before its training settings are added.
struct Translation {
  keras::Document document;
  WeightIndexMap places;
  std::vector<Finding> unsupported;
  // Maps a layer's new name to its name in the source.
  std::map<std::string, std::string> source_names;
};

bool keeps_configuration(const keras::Document& source, const Layer& model, Dialect target,
                         const LowerOptions& part, const MaskEdits& masks) {
  return source.generation == target.generation && part.feeds.empty() && part.outputs.empty() &&
         masks == MaskEdits() && !target.replaces_lambdas &&
         (target.generation != Generation::kTfjs || !has_channels_first(model));
}

Translation translate_layers(const keras::Document& source, const Layer& model, Dialect target,
                             const LowerOptions& part, const MaskEdits& masks,
                             bool allows_unsupported) {
  const bool is_kept = keeps_configuration(source, model, target, part, masks);
  if (is_kept && source.keys == target.keys) return {source};
  if (keras::has_python_parts(source.model) && (!is_kept || model.is_traced())) {
    throw Error(
        {.code = Code::kTargetConfig,
         .message = model.is_traced()
                        ? "a subclassed model can be written as layers only in a .keras file"
                        : "a model with Python parts can be written as layers only whole, and for "
                          "its own Keras",
         .cause = source.file_name,
         .help = "it converts to saved_model, frozen_graph, meta_graph or tfjs_graph_model"});
  }
  Configuration configuration = is_kept ? Configuration{source.model}
                                        : write_configuration(source, model, target, part, masks);
  if (!configuration.unsupported.empty() && !allows_unsupported)
    throw Error(std::move(configuration.unsupported));

  const bool keeps_version =
      source.generation == target.generation && !source.keras_version.empty();
  keras::Document document;
  document.file_name = source.file_name;
  document.generation = target.generation;
  document.keras_version = keeps_version ? source.keras_version : version_of(target.generation);
  document.model = target.keys == WeightKeys::kByPath ? configuration.model
                                                      : without_tuples(configuration.model);
  document.keys = target.keys;
  document.model.erase("compile_config");
  spell_modules(document.model, target);
  sign(document);
  if (target.keys == source.keys && source.metadata.contains("userDefinedMetadata")) {
    document.metadata.member("userDefinedMetadata") = source.metadata["userDefinedMetadata"];
  }
  WeightIndexMap places = move_weights(source, model, configuration.sources, document);
  Translation translation{std::move(document), std::move(places),
                          std::move(configuration.unsupported)};
  for (const auto& [place, layer] : configuration.sources)
    translation.source_names[place.second] = layer->name;
  return translation;
}

// A rebuilt configuration has neither the modules of custom classes nor the ties between two
// appearances of a layer.
bool survives_rebuilding(const Layer& model) {
  std::set<const Layer*> seen;
  for (const Layer* layer : layers_within(model)) {
    if (layer->kind == Layer::Kind::kCustom) return false;
    for (const keras::Sublayer& part : layer->sublayers) {
      if (!seen.insert(part.layer).second) return false;
    }
  }
  return true;
}

// Within one generation, a model can always be written with its Lambdas. So they are replaced only
// if they all can be, and nothing else is lost.
bool can_replace_lambdas(const keras::Document& source, const Layer& model, Dialect target,
                         const LowerOptions& part, std::vector<Finding>& notes) {
  std::vector<Finding> obstacles;
  try {
    const Configuration trial = write_configuration(source, model, target, part, {});
    obstacles = trial.unsupported;
    if (obstacles.empty() &&
        (!survives_rebuilding(model) || (trial.drops_calls && part.outputs.empty()))) {
      obstacles.push_back({.message = "the model has custom layers, layers in several models, or "
                                      "layers that no output needs",
                           .cause = source.file_name});
    }
  } catch (const Error& error) {
    obstacles = error.findings();
  }
  for (Finding& obstacle : obstacles) {
    // The check of the result reports a Lambda that cannot be read.
    if (obstacle.code == Code::kUnsupportedOp) continue;
    obstacle.code = Code::kTargetConfig;
    obstacle.severity = Severity::kWarning;
    obstacle.message += ", so the Lambda layers stay, and Keras's safe mode will refuse them";
    notes.push_back(obstacle);
  }
  return obstacles.empty();
}

void note_mask_edits(const MaskEdits& masks, Generation target, std::vector<Finding>& notes) {
  const auto note = [&](const std::string& layer, std::string_view what) {
    notes.push_back({.code = Code::kTargetConfig,
                     .severity = Severity::kNote,
                     .message = fmt::format("`{}`: {} would {}", layer, name_of(target), what),
                     .at = layer,
                     .cause = layer});
  };
  for (const std::string& layer : masks.shielded)
    note(layer, "hand it a mask that it did not have, so the result keeps that from it");
  for (const std::string& layer : masks.given)
    note(layer, "not hand it its mask, so the result passes that by keyword");
}

// Warns if the result's loss will count padded steps. Comparing predictions cannot reveal that.
void warn_of_unmasked_loss(const keras::Document& source, keras::Document result,
                           const MaskEdits& masks, std::vector<Finding>& notes) {
  if (result.compile.is_null() || result.generation == Generation::kTfjs) return;
  result.keras_version = keras::Release(result.generation).version();
  if (!masks_its_outputs(source) || (masks.shielded.empty() && masks_its_outputs(result))) return;
  notes.push_back({.code = Code::kTargetConfig,
                   .severity = Severity::kWarning,
                   .message = fmt::format("in the newest {}, the loss will count padded steps too",
                                          name_of(result.generation)),
                   .cause = source.file_name,
                   .help = "to train it there, give those steps a sample weight of 0"});
}

}  // namespace

keras::Document translate(const keras::Document& source, Dialect target, const LowerOptions& part,
                          bool allows_unsupported, std::vector<Finding>& notes) {
  const keras::Architecture architecture(source);
  const Layer& model = architecture.model();
  const bool stays = source.generation == target.generation;
  target.replaces_lambdas = has_lambdas(model) && !keras::has_python_parts(source.model) &&
                            (!stays || (target.replaces_lambdas &&
                                        can_replace_lambdas(source, model, target, part, notes)));
  const bool has_masks = keras::makes_masks(model);
  MaskEdits masks;
  Translation translation =
      translate_layers(source, model, target, part, masks, allows_unsupported);
  // Repeat until nothing changes, since an edit may change the masks of later layers. The sets of
  // edits only grow, so the loop ends.
  while (has_masks && translation.unsupported.empty()) {
    const MaskEdits tried = masks;
    plan_mask_edits(source, part, translation.document, translation.source_names, masks);
    if (masks == tried) break;
    translation = translate_layers(source, model, target, part, masks, allows_unsupported);
  }
  for (Finding& lack : translation.unsupported) {
    lack.severity = Severity::kWarning;
    notes.push_back(std::move(lack));
  }
  keras::Document& document = translation.document;
  const bool is_copy =
      keeps_configuration(source, model, target, part, masks) && source.keys == target.keys;
  // The saved losses belong to the original outputs, so they are dropped if others were chosen.
  if (!is_copy && part.outputs.empty())
    translate_compilation(source, translation.places, document, notes);
  note_mask_edits(masks, target.generation, notes);
  if (has_masks) warn_of_unmasked_loss(source, document, masks, notes);
  return std::move(document);
}

}  // namespace trueshape::converting
