#include <algorithm>
#include <map>

#include "core/base/elements.h"
#include "frontends/keras/formats/config_upgrade.h"
#include "frontends/keras/formats/keras_writers.h"
#include "frontends/keras/traced/annotations.h"
#include "io/containers/hdf5/writer.h"

namespace trueshape {
namespace {

constexpr std::string_view kTopLevelGroup = "top_level_model_weights";
// The number of names that fit in one attribute. Keras reads a longer list from NAME0, NAME1 and so
// on.
constexpr size_t kNamesPerAttribute = 4000;

Tensor text(std::string value) { return make_strings({}, {std::move(value)}); }

void set_names(hdf5::Node& group, const std::string& attribute,
               std::span<const std::string> names) {
  const auto list = [](std::span<const std::string> part) {
    return make_strings({std::ssize(part)}, {part.begin(), part.end()});
  };
  if (names.size() <= kNamesPerAttribute) {
    group.attributes[attribute] = list(names);
    return;
  }
  for (size_t at = 0; at < names.size(); at += kNamesPerAttribute) {
    group.attributes[attribute + std::to_string(at / kNamesPerAttribute)] =
        list(names.subspan(at, std::min(kNamesPerAttribute, names.size() - at)));
  }
}

// Keras matches weights by position, so a missing or duplicate name can be replaced by any other.
void add_weights(hdf5::Node& group, std::span<const keras::StoredWeight> weights) {
  std::vector<std::string> names;
  for (const keras::StoredWeight& weight : weights) {
    const std::string stem = weight.name.empty() ? "variable" : weight.name;
    std::string name = stem;
    for (size_t n = names.size(); group[name].data; ++n) name = fmt::format("{}_{}", stem, n);
    group[name].data = weight.tensor;
    names.push_back(std::move(name));
  }
  set_names(group, "weight_names", names);
}

void add_model_weights(hdf5::Node& folder, const keras::Document& document) {
  std::vector<std::string> layer_names;
  std::map<std::string, std::vector<keras::StoredWeight>> groups;
  for (const keras::StoredWeight& weight : document.weights) {
    if (!groups.contains(weight.group) && weight.group != kTopLevelGroup) {
      layer_names.push_back(weight.group);
    }
    groups[weight.group].push_back(weight);
  }
  for (const auto& [name, weights] : groups) add_weights(folder[name], weights);
  set_names(folder, "layer_names", layer_names);
}

}  // namespace

void write_weights_by_layer(const keras::Document& document, const std::filesystem::path& path) {
  hdf5::Node root;
  // Without these two, Keras assumes the layout of Keras 1.
  root.attributes["keras_version"] =
      text(document.keras_version.empty() ? "2.0.0" : document.keras_version);
  root.attributes["backend"] = text("tensorflow");
  add_model_weights(root, document);
  hdf5::write(path, root);
}

void write_keras_h5(const keras::Document& document, const std::filesystem::path& path) {
  if (document.keys != keras::WeightKeys::kByLayer) {
    fail(Code::kUnsupportedOp, "{} cannot be saved as .h5 without conversion", document.file_name);
  }
  hdf5::Node root;
  if (document.metadata.is_object()) {
    for (const auto& [name, value] : document.metadata.as_object()) {
      root.attributes[name] = text(value.is_string() ? value.as_string() : value.dump());
    }
  }
  if (!document.keras_version.empty())
    root.attributes["keras_version"] = text(document.keras_version);
  // Keras looks for these two attributes on the weights group. Without them, it assumes Keras 1.
  for (const char* name : {"keras_version", "backend"}) {
    if (root.attributes.contains(name))
      root["model_weights"].attributes[name] = root.attributes[name];
  }
  root.attributes["model_config"] = text(upgrade_for_newest_keras(document).dump());
  if (!document.compile.is_null())
    root.attributes["training_config"] =
        text(keras::without_annotations(document.compile, document.keys).dump());
  add_model_weights(root["model_weights"], document);
  if (!document.optimizer_state.empty())
    add_weights(root["optimizer_weights"], document.optimizer_state);
  hdf5::write(path, root);
}

}  // namespace trueshape
