#include "frontends/keras/document.h"

#include <algorithm>

#include "core/base/suggest.h"
#include "frontends/keras/lower.h"
#include "frontends/keras/traits.h"

namespace trueshape::keras {
namespace {

bool is_spelt_as_keras3(const Json& layer) {
  const Json& config = layer["config"];
  return config.contains("batch_shape") || config["dtype"]["class_name"] == Json("DTypePolicy");
}

}  // namespace

Program Document::lower(const LowerOptions& options) const {
  return keras::lower(*this, options).program;
}

void Document::store_weights(std::span<const TrainedWeight> trained, const LowerOptions&) {
  for (const TrainedWeight& weight : trained) {
    for (const size_t place : weight.places) weights[place].tensor = StoredTensor(weight.value);
  }
}

StoredContents Document::contents() const {
  StoredContents stored{.configuration = model};
  stored.configuration.erase("compile_config");
  for (const Attachment& file : attachments) stored.files.push_back(file.contents);
  for (const StoredWeight& weight : weights) stored.weights.push_back(weight.tensor);
  return stored;
}

Json Document::settings_of(std::string_view name) const {
  const Architecture architecture(*this);
  for (const Layer* layer : layers_within(architecture.model())) {
    if (layer->name != name || !layer->config.is_object()) continue;
    Json settings = layer->config;
    settings.member("class") = layer->class_name;
    return settings;
  }
  return {};
}

Generation generation_of(std::string_view keras_version, const Json& model) {
  if (keras_version.starts_with("tfjs")) return Generation::kTfjs;
  if (const std::optional<Version> stated = Version::parse(keras_version)) {
    return stated->major_number >= 3 ? Generation::kKeras3 : Generation::kKeras2;
  }
  if (!keras_version.empty()) return Generation::kKeras2;
  const Json& layers = model["config"]["layers"];
  const bool keras3 =
      layers.is_array() && std::ranges::any_of(layers.as_array(), is_spelt_as_keras3);
  return keras3 ? Generation::kKeras3 : Generation::kKeras2;
}

void fail_without_weights(const std::string& file_name, std::string_view lack) {
  throw Error({
      .message = fmt::format("{}: the file holds only an architecture and no weights: it {}",
                             file_name, lack),
      .cause = file_name,
      .suggestions = {suggest("name the file that holds its weights with {}",
                              action::SetOption{OptionId::kWeights})},
  });
}

}  // namespace trueshape::keras
