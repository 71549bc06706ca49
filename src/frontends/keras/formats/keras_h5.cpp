#include "frontends/keras/formats/keras_h5.h"

#include "frontends/keras/formats/keras_v3.h"
#include "io/containers/hdf5/reader.h"

namespace trueshape {
namespace {

// An attribute holds at most 64 KiB, so Keras splits a long list into NAME0, NAME1 and so on.
std::vector<std::string> read_names(const hdf5::Object& group, std::string_view attribute) {
  if (auto names = group.texts(attribute)) return std::move(*names);
  std::vector<std::string> names;
  for (int part = 0; const auto more = group.texts(fmt::format("{}{}", attribute, part)); ++part) {
    names.insert(names.end(), more->begin(), more->end());
  }
  return names;
}

void read_group(const hdf5::Object& group, const std::string& group_name,
                std::vector<keras::StoredWeight>& weights) {
  for (const std::string& name : read_names(group, "weight_names")) {
    // A name without data is reported by the layer that needs it.
    if (const auto dataset = group.find(name))
      weights.push_back({group_name, name, dataset->data()});
  }
}

void read_model_weights(const hdf5::Object& folder, keras::Document& document) {
  std::vector<std::string> names = read_names(folder, "layer_names");
  names.emplace_back("top_level_model_weights");
  for (const std::string& name : names) {
    if (const auto group = folder.find(name)) read_group(*group, name, document.weights);
  }
}

// Reads a file from `save_weights`. It is laid out like the `model_weights` group of an .h5 file,
// or like the weights in a .keras file.
void read_bare_weights(const Bytes& file, const hdf5::Object& root, keras::Document& document) {
  if (!read_names(root, "layer_names").empty()) {
    read_model_weights(root, document);
  } else if (root.find("layers") || root.find("vars")) {
    read_weights_by_path(file, document);
  } else {
    file.fail("this is an HDF5 file, but it holds no Keras model");
  }
}

}  // namespace

keras::Document read_keras_h5(const Bytes& file, Part part) {
  const hdf5::Object root = hdf5::Object::open(file);
  keras::Document document;
  document.file_name = file.file_name();
  document.keys = keras::WeightKeys::kByLayer;
  for (const std::string& name : root.attribute_names()) {
    const Tensor value = *root.attribute(name);
    if (value.dtype() != DType::kString || value.size() != 1) continue;
    const std::string& text = *value.data<std::string>();
    if (name == "model_config") {
      document.model = Json::parse(Bytes(document.file_name, text));
    } else if (name == "training_config") {
      document.compile = Json::parse(Bytes(document.file_name, text));
    } else if (name == "keras_version") {
      document.keras_version = text;
    } else {
      document.metadata.member(name) = text;
    }
  }
  document.generation = keras::generation_of(document.keras_version, document.model);

  if (const auto weights = root.find("model_weights")) {
    read_model_weights(*weights, document);
  } else if (document.model.is_null()) {
    read_bare_weights(file, root, document);
  } else if (part != Part::kArchitecture) {
    keras::fail_without_weights(document.file_name, "has no `model_weights` group");
  }
  if (document.model.is_null() && part != Part::kWeights) {
    fail_without_architecture(document.file_name);
  }
  if (const auto state = root.find("optimizer_weights")) {
    read_group(*state, "", document.optimizer_state);
  }
  return document;
}

}  // namespace trueshape
