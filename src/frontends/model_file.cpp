#include "frontends/model_file.h"

#include "core/base/fail.h"
#include "core/base/model_files.h"
#include "core/ir/printer.h"
#include "frontends/foreign.h"
#include "frontends/keras/formats/keras_h5.h"
#include "frontends/keras/formats/keras_v3.h"
#include "frontends/keras/lower.h"
#include "frontends/model_search.h"
#include "frontends/tensorflow/assets.h"
#include "frontends/tensorflow/formats/meta_graph.h"
#include "frontends/tensorflow/formats/saved_model.h"
#include "frontends/tensorflow/formats/tensorflow_proto.h"
#include "frontends/tensorflow/lower.h"
#include "frontends/tfjs/tfjs_graph.h"
#include "frontends/tfjs/tfjs_layers.h"
#include "io/containers/hdf5/reader.h"
#include "io/containers/text_file.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

// Follows folders and archives down to a model.
class ModelReader {
 public:
  explicit ModelReader(Part part) : part_(part) {}

  ModelFile read(const fs::path& path) {
    std::error_code error;
    if (fs::is_directory(path, error)) return read_folder(Folder(path));
    if (!path.has_filename())
      blame(path.string(), Code::kBadFile, "{}: no such folder", path.string());
    const Folder folder(path.parent_path());
    const std::string name = path.filename().string();
    return read_file(folder, find_meta_graph(folder, name).value_or(name));
  }

 private:
  // An archive can hold itself.
  static constexpr int kDeepestFolders = 16;

  ModelFile read_folder(const Folder& folder) {
    const std::string path = folder.path().string();
    if (++depth_ > kDeepestFolders) {
      fail(Code::kBadFile, "folders and archives are nested more than {} deep", kDeepestFolders);
    }
    if (const std::optional<std::string> name = find_model(folder)) {
      if (name == "config.json") {
        return {path, Format::kKerasV3, read_keras_v3(folder.home_of(*name), part_)};
      }
      ModelFile model = read_file(folder, *name);
      if (name->starts_with("saved_model.pb")) model.path = path;
      return model;
    }
    const std::vector<std::string> inner = folder.list().folders;
    if (inner.size() == 1) return read_folder(folder.inner(inner.front()));
    blame(path, Code::kBadFile,
          "{} holds no saved_model.pb, model.json, config.json, checkpoint or other model", path);
  }

  ModelFile read_file(const Folder& parent, const std::string& name) {
    const Folder folder = parent.home_of(name);
    const Bytes file = folder.open(name);
    const fs::path path = file.file_name();
    if (file.size() == 0) file.fail("the file is empty");
    reject_utf16(file);
    reject_stand_in(file);
    reject_foreign_model(file);
    // The weights inside an archive may begin just where HDF5 would after a block.
    if (Folder::is_archive(file)) {
      ModelFile model = read_folder(Folder::of_archive(file));
      model.path = path;
      return model;
    }
    if (hdf5::has_signature(file)) return {path, Format::kKerasH5, read_keras_h5(file, part_)};
    // A graph whose first node takes 123 bytes starts with a newline and a brace.
    if (const auto packaging = tensorflow::sniff(file))
      return with_companions(read_protobuf(folder, file, *packaging), folder);
    if (is_json_object(file)) return with_companions(read_json(folder, file), folder);
    file.fail("this is not a TensorFlow, Keras or TensorFlow.js model");
  }

  static ModelFile with_companions(ModelFile model, const Folder& folder) {
    if (auto* graph = std::get_if<tensorflow::Document>(&model.document))
      graph->companions = read_companions(*graph, folder);
    return model;
  }

  ModelFile read_json(const Folder& folder, const Bytes& file) const {
    const std::string path(file.file_name());
    Json json = Json::parse(file);
    if (json["modelTopology"].contains("node") || json["format"] == Json("graph-model")) {
      return {path, Format::kTfjsGraphModel, read_tfjs_graph(folder, path, std::move(json))};
    }
    if (json.contains("modelTopology") || json.contains("weightsManifest") ||
        json.contains("class_name")) {
      return {path, Format::kTfjsLayersModel,
              read_tfjs_layers(folder, path, std::move(json), part_)};
    }
    file.fail("this is JSON, but it has no modelTopology, so it is not a model");
  }

  static ModelFile read_protobuf(const Folder& folder, const Bytes& file,
                                 tensorflow::Packaging packaging) {
    const fs::path path = file.file_name();
    if (packaging == tensorflow::Packaging::kSavedModel) {
      return {path, Format::kSavedModel, read_saved_model(folder, file)};
    }
    if (packaging == tensorflow::Packaging::kMetaGraph) {
      return {path, Format::kMetaGraph, read_meta_graph(folder, file)};
    }
    return {path, Format::kFrozenGraph, read_proto(file, packaging)};
  }

  Part part_;
  int depth_ = 0;
};

ModelFile read_part(const fs::path& path, Part part) {
  try {
    ModelFile model = ModelReader(part).read(path);
    if (part != Part::kWhole && !model.layers()) {
      fail(Code::kUnsupportedOp, "this is a {}, and only a Keras model's weights can come apart",
           name_of(model.format));
    }
    return model;
  } catch (Error& error) {
    // A JSON value or a protobuf field does not know which file it is in.
    if (Finding& finding = error.finding(); finding.cause.empty()) {
      finding.cause = path.string();
      finding.message = fmt::format("{}: {}", finding.cause, finding.message);
    }
    throw;
  }
}

}  // namespace

ModelFile read_model(const fs::path& path) { return read_part(path, Part::kWhole); }

ModelFile read_model(const fs::path& architecture, const fs::path& weights) {
  ModelFile model = read_part(architecture, Part::kArchitecture);
  const ModelFile stored = read_part(weights, Part::kWeights);
  model.document = join_parts(*model.layers(), *stored.layers());
  const bool is_by_path = model.layers()->keys == keras::WeightKeys::kByPath;
  model.format = stored.format == Format::kKerasH5 && is_by_path ? Format::kKerasV3 : stored.format;
  return model;
}

Program lower(const ModelFile& model, const LowerOptions& options) {
  Program program = model.layers() ? keras::lower(*model.layers(), options).program
                                   : tensorflow::lower(*model.graph(), options);
  print_graph_after("lower", program.graph());
  return program;
}

}  // namespace trueshape
