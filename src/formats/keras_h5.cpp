#include "formats/keras_h5.h"

#include "containers/hdf5/reader.h"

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

[[noreturn]] void fail_without_model(const Bytes& file, const hdf5::Object& root) {
  const bool has_weights = !read_names(root, "layer_names").empty() || root.find("model_weights") ||
                           root.find("layers") || root.find("vars");
  if (!has_weights) file.fail("this is an HDF5 file, but it holds no Keras model");
  throw Error({
      .message = fmt::format("{}: the file holds only weights, and no architecture to put them in",
                             file.file_name()),
      .cause = std::string(file.file_name()),
      .help = "it was written by `save_weights`; build the model in Keras, load these weights and "
              "call `model.save`",
  });
}

}  // namespace

keras::Document read_keras_h5(const Bytes& file) {
  const hdf5::Object root = hdf5::Object::open(file);
  keras::Document document{.file_name = std::string(file.file_name()),
                           .keys = keras::WeightKeys::kByLayer};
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
  if (document.model.is_null()) fail_without_model(file, root);
  document.generation = keras::generation_of(document.keras_version, document.model);

  const auto weights = root.find("model_weights");
  if (!weights) keras::fail_without_weights(document.file_name, "has no `model_weights` group");
  read_model_weights(*weights, document);
  if (const auto state = root.find("optimizer_weights")) {
    read_group(*state, "", document.optimizer_state);
  }
  return document;
}

}  // namespace trueshape
