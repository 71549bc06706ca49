#include "frontends/tfjs/formats.h"

#include <set>

#include "core/base/borrowed_files.h"
#include "frontends/tensorflow/assets.h"
#include "frontends/tensorflow/formats/tensorflow_proto.h"
#include "frontends/tfjs/tfjs_graph.h"
#include "frontends/tfjs/tfjs_layers.h"

namespace trueshape::tfjs {
namespace {

namespace fs = std::filesystem;

// Two binary formats can start with a brace: a protobuf whose first field takes 123 bytes, and a
// safetensors file, whose first eight bytes are a length.
bool is_model_json(const Bytes& file) {
  return is_json_object(file) && file.view().substr(0, 8).find('\0') == std::string_view::npos &&
         !tensorflow::sniff(file);
}

ModelFile read_model_json(const ModelSource& source) {
  const auto& [folder, file, part] = source;
  const std::string path(file.file_name());
  Json json = Json::parse(file);
  if (json["modelTopology"].contains("node") || json["format"] == Json("graph-model")) {
    tensorflow::Document graph = read_tfjs_graph(folder, path, std::move(json));
    graph.side_files = read_side_files(graph, folder);
    return {path, Format::kTfjsGraphModel, std::move(graph)};
  }
  if (json.contains("modelTopology") || json.contains("weightsManifest") ||
      json.contains("class_name")) {
    return {path, Format::kTfjsLayersModel, read_tfjs_layers(folder, path, std::move(json), part)};
  }
  file.fail("this is JSON, but it has no modelTopology, so it is not a model");
}

template <class Document, void (*kWrite)(const Document&, const fs::path&, const WeightStorage&)>
void write_with(const ModelDocument& model, const fs::path& path, const WeightStorage& storage) {
  kWrite(dynamic_cast<const Document&>(model), path, storage);
}

// Looks for the key "modelTopology" without parsing the file.
bool describes_model(const Folder& folder, const std::string& name) {
  const BorrowScope borrowing(BorrowedFiles::Purpose::kChecking);
  return unless_unreadable([&] {
    const Bytes file = folder.home_of(name).open(name);
    return is_json_object(file) && file.view().find("\"modelTopology\"") < file.size();
  });
}

FileNames find_model_json(const Folder& folder) {
  return folder.has("model.json") ? FileNames{"model.json"} : FileNames();
}

FileNames find_descriptions(const Folder& folder) {
  FileNames names = folder.list().files;
  std::erase_if(names, [&](const std::string& name) { return !describes_model(folder, name); });
  return names;
}

FileNames shards_of(const FolderSurvey& survey, const std::string& name) {
  return unless_unreadable([&] {
    FileNames shards;
    const Json description = survey.json(name);
    for (const Json& group : description.at("weightsManifest").as_array()) {
      for (const Json& path : group.at("paths").as_array())
        shards.push_back(fs::path(path.as_string()).lexically_normal().generic_string());
    }
    return shards;
  });
}

// A shard that another model in the folder needs too is left out.
FileNames files_of_description(const FolderSurvey& survey, const std::string& main) {
  const Folder& folder = survey.folder();
  if (!describes_model(folder, main)) return {};
  const FileNames shards = shards_of(survey, main);
  std::set<std::string> own(shards.begin(), shards.end());
  for (const std::string& other : survey.files()) {
    std::error_code absent;
    if (!other.ends_with(".json") || !describes_model(folder, other) ||
        fs::equivalent(folder.path() / other, folder.path() / main, absent))
      continue;
    for (const std::string& shard : shards_of(survey, other)) own.erase(shard);
  }
  return survey.with_parts(main, {own.begin(), own.end()});
}

// The two formats have the same layout on disk.
ModelFormat json_format(Format id, std::string_view name, decltype(ModelFormat::write) write) {
  return {
      .id = id,
      .name = name,
      .is_called_by_position = true,
      .recognizes = is_model_json,
      .read = read_model_json,
      .write = write,
      .layout = FileLayout::kFileWithParts,
      .extensions = {".json"},
      .main_file = "model.json",
      .find_by_name = find_model_json,
      .find_by_content = find_descriptions,
      .files_of_folder =
          [](const FolderSurvey& survey) { return files_of_description(survey, "model.json"); },
      .files_of_main = files_of_description,
  };
}

}  // namespace

ModelFormat layers_format() {
  return json_format(Format::kTfjsLayersModel, "tfjs_layers_model",
                     write_with<keras::Document, write_tfjs_layers>);
}

ModelFormat graph_format() {
  return json_format(Format::kTfjsGraphModel, "tfjs_graph_model",
                     write_with<tensorflow::Document, write_tfjs_graph>);
}

bool is_json_object(const Bytes& file) {
  const size_t first = file.view().find_first_not_of("\xef\xbb\xbf \t\r\n");
  return first < file.size() && file.view()[first] == '{';
}

}  // namespace trueshape::tfjs
