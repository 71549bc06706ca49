#include "formats/model_file.h"

#include "base/fail.h"
#include "base/model_files.h"
#include "base/os.h"
#include "containers/zip.h"
#include "formats/foreign.h"
#include "formats/frozen_graph.h"
#include "formats/keras_h5.h"
#include "formats/keras_v3.h"
#include "formats/keras_writers.h"
#include "formats/meta_graph.h"
#include "formats/saved_model.h"
#include "formats/tensorflow_proto.h"
#include "formats/tensorflow_writers.h"
#include "formats/tfjs_graph.h"
#include "formats/tfjs_layers.h"
#include "keras/lower.h"
#include "tensorflow/lower.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

// HDF5 lets a user's block come first, of 512 bytes or any higher power of two.
bool is_hdf5(const Bytes& file) {
  for (size_t at = 0; at < file.size(); at = std::max<size_t>(512, 2 * at)) {
    if (file.view().substr(at).starts_with("\x89HDF\r\n\x1a\n")) return true;
  }
  return false;
}

bool is_json_object(const Bytes& file) {
  const size_t first = file.view().find_first_not_of("\xef\xbb\xbf \t\r\n");
  return first < file.size() && file.view()[first] == '{';
}

ModelFile read_json_model(const fs::path& path, const Bytes& file) {
  Json json = Json::parse(file);
  if (json["modelTopology"].contains("node") || json["format"] == Json("graph-model")) {
    return {path, Format::kTfjsGraphModel, read_tfjs_graph(path, std::move(json))};
  }
  if (json.contains("modelTopology") || json.contains("weightsManifest") ||
      json.contains("class_name")) {
    return {path, Format::kTfjsLayersModel, read_tfjs_layers(path, std::move(json))};
  }
  file.fail("this is JSON, but it has no modelTopology, so it is not a model");
}

ModelFile read_protobuf_model(const fs::path& path, const Bytes& file) {
  using tensorflow::Packaging;
  const std::optional<Packaging> packaging = tensorflow::sniff(file);
  if (!packaging) file.fail("this is not a TensorFlow, Keras or TensorFlow.js model");
  if (packaging == Packaging::kSavedModel) {
    return {path, Format::kSavedModel, read_saved_model(path)};
  }
  if (packaging == Packaging::kMetaGraph) return {path, Format::kMetaGraph, read_meta_graph(path)};
  return {path, Format::kFrozenGraph, read_frozen_graph(file)};
}

ModelFile read_file(const fs::path& path) {
  const Bytes file = os::map_file(path);
  if (file.size() == 0) file.fail("the file is empty");
  reject_stand_in(file);
  reject_foreign_model(file);
  // The weights inside an archive may begin just where HDF5 would after a block.
  if (ZipArchive::has_signature(file)) return {path, Format::kKerasV3, read_keras_v3(path)};
  if (is_hdf5(file)) return {path, Format::kKerasH5, read_keras_h5(file)};
  // A graph whose first node takes 123 bytes starts with a newline and a brace.
  if (is_json_object(file) && !tensorflow::sniff(file)) return read_json_model(path, file);
  return read_protobuf_model(path, file);
}

// The files in `folder` that describe a TensorFlow.js model, whatever they are called.
std::vector<fs::path> tfjs_models_in(const fs::path& folder) {
  std::error_code unreadable;
  if (fs::exists(folder / "model.json", unreadable)) return {folder / "model.json"};
  std::vector<fs::path> models;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (!entry.is_regular_file(unreadable)) continue;
    const Bytes file = os::map_file(entry.path());
    if (is_json_object(file) && file.view().find("\"modelTopology\"") < file.size()) {
      models.push_back(entry.path());
    }
  }
  std::ranges::sort(models);
  return models;
}

ModelFile read_folder(const fs::path& folder) {
  std::error_code unreadable;
  if (find_saved_model(folder)) return {folder, Format::kSavedModel, read_saved_model(folder)};
  const std::vector<fs::path> models = tfjs_models_in(folder);
  if (models.size() == 1) return read_file(models.front());
  const std::string name = folder.string();
  if (models.size() > 1) {
    blame(name, Code::kBadFile, "{} holds {} models; name one, such as {}", name, models.size(),
          models.front().string());
  }
  if (fs::exists(folder / "config.json", unreadable)) {
    return {folder, Format::kKerasV3, read_keras_v3(folder)};
  }
  if (const std::optional<fs::path> meta = find_meta_graph(folder)) return read_file(*meta);
  blame(name, Code::kBadFile,
        "{}: the folder holds no saved_model.pb, model.json, config.json or checkpoint", name);
}

}  // namespace

ModelFile read_model(const fs::path& path) {
  try {
    std::error_code unreadable;
    if (fs::is_directory(path, unreadable)) return read_folder(path);
    return read_file(find_meta_graph(path).value_or(path));
  } catch (Error& error) {
    // A JSON value or a protobuf field does not know which file it is in.
    if (Finding& finding = error.finding(); finding.cause.empty()) {
      finding.cause = path.string();
      finding.message = fmt::format("{}: {}", finding.cause, finding.message);
    }
    throw;
  }
}

void write_model(const ModelFile& model, const std::filesystem::path& path,
                 const WeightStorage& storage) {
  if (model.graph()) {
    write_tensorflow(*model.graph(), path, storage);
  } else if (model.format == Format::kKerasH5) {
    write_keras_h5(*model.layers(), path);
  } else if (model.format == Format::kKerasV3) {
    write_keras_v3(*model.layers(), path);
  } else {
    write_tfjs_layers(*model.layers(), path, storage);
  }
}

Program lower(const ModelFile& model, const LowerOptions& options) {
  if (const keras::Document* layers = model.layers()) return keras::lower(*layers, options).program;
  return tensorflow::lower(*model.graph(), options);
}

}  // namespace trueshape
