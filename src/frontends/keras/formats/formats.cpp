#include "frontends/keras/formats/formats.h"

#include <algorithm>

#include "frontends/keras/formats/keras_h5.h"
#include "frontends/keras/formats/keras_v3.h"
#include "frontends/keras/formats/keras_writers.h"
#include "io/containers/hdf5/reader.h"

namespace trueshape::keras {
namespace {

template <void (*kWrite)(const Document&, const std::filesystem::path&)>
void write_with(const ModelDocument& model, const std::filesystem::path& path,
                const WeightStorage&) {
  kWrite(dynamic_cast<const Document&>(model), path);
}

FileNames find_configuration(const Folder& folder) {
  return folder.has("config.json") ? FileNames{"config.json"} : FileNames();
}

// Many programs have a config.json, so it gets priority only if Keras's weights are beside it.
FileNames find_configuration_with_weights(const Folder& folder) {
  return folder.has("model.weights.h5") ? find_configuration(folder) : FileNames();
}

FileNames unpacked_files(const FolderSurvey& survey) {
  const Json config = survey.json("config.json");
  if (!config.contains("class_name") || !config.contains("config")) return {};
  FileNames parts = {"model.weights.h5", "model.weights.json"};
  if (survey.json("metadata.json").contains("keras_version")) parts.emplace_back("metadata.json");
  const std::string index = survey.json("model.weights.json").dump();
  std::ranges::copy_if(survey.files(), back_inserter(parts), [&](const std::string& name) {
    return name.ends_with(".weights.h5") && index.find(Json(name).dump()) < index.size();
  });
  // These are the only assets that Keras's own layers have.
  for (const char* inner : {"assets/layers", "assets/_layer_checkpoint_dependencies"}) {
    std::ranges::copy_if(survey.folder().files_under(inner), back_inserter(parts),
                         [](const std::string& name) { return name.ends_with("/vocabulary.txt"); });
  }
  return survey.with_parts("config.json", parts);
}

}  // namespace

ModelFormat h5_format() {
  return {
      .id = Format::kKerasH5,
      .name = "keras_h5",
      .is_called_by_position = true,
      .recognizes = hdf5::has_signature,
      .read = [](const ModelSource& source) -> ModelFile {
        return {source.file.file_name(), Format::kKerasH5, read_keras_h5(source.file, source.part)};
      },
      .write = write_with<write_keras_h5>,
      .extensions = {".h5", ".hdf5"},
      .rare_extensions = {".hdf"},
  };
}

// A .keras file is a zip archive, which is read as a folder, so this format has finders but no
// `recognizes`.
ModelFormat v3_format() {
  return {
      .id = Format::kKerasV3,
      .name = "keras_v3",
      .is_called_by_position = true,
      .read = [](const ModelSource& source) -> ModelFile {
        return {source.folder.path(), Format::kKerasV3, read_keras_v3(source.folder, source.part)};
      },
      .write = write_with<write_keras_v3>,
      .layout = FileLayout::kFileOrUnpacked,
      .extensions = {".keras"},
      .main_file = "config.json",
      .constant_files = {"assets", "metadata.json"},
      .find_by_name = find_configuration_with_weights,
      .find_as_last_resort = find_configuration,
      .files_of_folder = unpacked_files,
  };
}

}  // namespace trueshape::keras
