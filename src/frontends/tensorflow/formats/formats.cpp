#include "frontends/tensorflow/formats/formats.h"

#include <algorithm>

#include "core/base/file_extensions.h"
#include "core/base/output_file.h"
#include "frontends/tensorflow/assets.h"
#include "frontends/tensorflow/formats/meta_graph.h"
#include "frontends/tensorflow/formats/saved_model.h"
#include "frontends/tensorflow/formats/tensorflow_proto.h"

namespace trueshape::tensorflow {
namespace {

namespace fs = std::filesystem;

constexpr std::array kSideFiles = {"fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb"};

template <Packaging kPackaging>
bool is_packaged_as(const Bytes& file) {
  return sniff(file) == kPackaging;
}

ModelFile with_side_files(Format format, Document document, const ModelSource& source) {
  document.side_files = read_side_files(document, source.folder);
  return {source.file.file_name(), format, std::move(document)};
}

void write_saved_model(const ModelDocument& model, const fs::path& folder, const WeightStorage&) {
  const auto& document = dynamic_cast<const Document&>(model);
  make_folder(folder / "variables");
  write_file(folder / "saved_model.pb", write_proto(document));
  if (document.checkpoint) write_bundle(*document.checkpoint, folder / "variables" / "variables");
  for (const std::string& name : document.side_files.files_under("")) {
    make_folder((folder / name).parent_path());
    write_file(folder / name, document.side_files.open(name).view());
  }
}

void write_frozen_graph(const ModelDocument& model, const fs::path& path, const WeightStorage&) {
  const bool is_text = known_extension(path).ends_with("txt");
  write_file(path, write_proto(dynamic_cast<const Document&>(model), is_text));
}

void write_meta_graph(const ModelDocument& model, const fs::path& path, const WeightStorage&) {
  const auto& document = dynamic_cast<const Document&>(model);
  const bool is_folder = !path.has_filename();
  fs::path file = is_folder ? path / "model.meta" : path;
  write_file(file, write_proto(document));
  if (document.checkpoint) write_bundle(*document.checkpoint, file.replace_extension());
  if (is_folder) write_file(path / "checkpoint", "model_checkpoint_path: \"model\"\n");
}

FileNames find_saved_model(const Folder& folder) {
  for (const char* name : {"saved_model.pb", "saved_model.pbtxt"}) {
    if (folder.has(name)) return {name};
  }
  return {};
}

FileNames find_latest_meta_graph(const Folder& folder) {
  const std::optional<std::string> name = find_meta_graph(folder);
  return name ? FileNames{*name} : FileNames();
}

FileNames checkpoint_files(const FolderSurvey& survey, const std::string& prefix) {
  constexpr size_t kShardEnding = std::string_view(".data-00000-of-00001").size();
  const std::string inner = fs::path(prefix).parent_path().string();
  FileNames names = inner.empty() ? survey.files() : survey.folder().files_under(inner);
  std::erase_if(names, [&](const std::string& name) {
    const bool is_shard =
        name.starts_with(prefix + ".data-") && name.size() == prefix.size() + kShardEnding;
    return !is_shard && name != prefix + ".index";
  });
  return names;
}

FileNames asset_files(const Bytes& main) {
  FileNames names;
  const Document document = read_proto(main, Packaging::kSavedModel);
  for (const MetaGraphDef& graph : document.meta_graphs) {
    for (const Asset& asset : assets_of(graph))
      names.push_back("assets/" + fs::path(asset.file_name).filename().string());
  }
  return names;
}

FileNames saved_model_files(const FolderSurvey& survey) {
  const FileNames found = find_saved_model(survey.folder());
  if (found.empty()) return {};
  const std::string& main = found.front();
  FileNames parts = checkpoint_files(survey, "variables/variables");
  parts.insert(parts.end(), kSideFiles.begin(), kSideFiles.end());
  if (main == "saved_model.pb") parts.emplace_back("saved_model.pbtxt");
  // Only the graph can tell its assets from those of a web site in the same folder.
  if (!survey.folder().files_under("assets").empty()) {
    std::ranges::move(unless_unreadable([&] { return asset_files(survey.open(main)); }),
                      back_inserter(parts));
  }
  return survey.with_parts(main, parts);
}

FileNames meta_graph_files(const FolderSurvey& survey, const std::string& main) {
  return survey.with_parts(main, checkpoint_files(survey, fs::path(main).stem().string()));
}

FileNames checkpoint_folder_files(const FolderSurvey& survey) {
  FileNames names = meta_graph_files(survey, "model.meta");
  // If the file `checkpoint` names another prefix, it records the user's own training and must
  // stay.
  const auto latest = [&] { return latest_checkpoint(survey.folder()); };
  if (!names.empty() && unless_unreadable(latest) == "model") names.emplace_back("checkpoint");
  return names;
}

}  // namespace

ModelFormat saved_model_format() {
  return {
      .id = Format::kSavedModel,
      .name = "saved_model",
      .recognizes = is_packaged_as<Packaging::kSavedModel>,
      .read =
          [](const ModelSource& source) {
            return with_side_files(Format::kSavedModel,
                                   read_saved_model(source.folder, source.file), source);
          },
      .write = write_saved_model,
      .layout = FileLayout::kFolder,
      .main_file = "saved_model.pb",
      .side_files = {kSideFiles.begin(), kSideFiles.end()},
      .constant_files = {"assets"},
      .extras_folder = "assets.extra/",
      .find_by_name = find_saved_model,
      .files_of_folder = saved_model_files,
  };
}

ModelFormat frozen_graph_format() {
  return {
      .id = Format::kFrozenGraph,
      .name = "frozen_graph",
      .recognizes = is_packaged_as<Packaging::kFrozenGraph>,
      .read =
          [](const ModelSource& source) {
            return with_side_files(Format::kFrozenGraph,
                                   read_proto(source.file, Packaging::kFrozenGraph), source);
          },
      .write = write_frozen_graph,
      .extensions = {".pb", ".pbtxt"},
      .rare_extensions = {".pb.txt"},
  };
}

ModelFormat meta_graph_format() {
  return {
      .id = Format::kMetaGraph,
      .name = "meta_graph",
      .recognizes = is_packaged_as<Packaging::kMetaGraph>,
      .read =
          [](const ModelSource& source) {
            return with_side_files(Format::kMetaGraph, read_meta_graph(source.folder, source.file),
                                   source);
          },
      .write = write_meta_graph,
      .layout = FileLayout::kPrefix,
      .extensions = {".meta", ".ckpt"},
      .main_file = "model.meta",
      .find_by_content = find_latest_meta_graph,
      .main_file_for = find_meta_graph,
      .files_of_folder = checkpoint_folder_files,
      .files_of_main = meta_graph_files,
  };
}

}  // namespace trueshape::tensorflow
