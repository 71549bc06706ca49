#include "frontends/occupant.h"

#include <algorithm>
#include <set>

#include "core/base/borrowed_files.h"
#include "core/base/model_files.h"
#include "core/base/output_folder.h"
#include "frontends/model_search.h"
#include "frontends/tensorflow/assets.h"
#include "frontends/tensorflow/formats/meta_graph.h"
#include "frontends/tensorflow/formats/tensorflow_proto.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;
using Names = std::vector<std::string>;

// What cannot be read is not known to be a model's, and so is left alone.
template <class Read>
auto unless_unreadable(const Read& read) -> decltype(read()) {
  try {
    return read();
  } catch (const Error&) {
    return {};
  }
}

// The models in a folder. Each function gives one's files, or none if there is no such model.
class Survey {
 public:
  explicit Survey(const fs::path& path) : folder_(path), files_(folder_.list().files) {}

  // The models that the folder's own name may stand for, in the order that a reader prefers them.
  std::vector<Names> main_models() const {
    std::vector<Names> models = {saved_model(), tfjs("model.json"), unpacked_keras(),
                                 folder_checkpoint()};
    std::erase(models, Names());
    return models;
  }

  // The descriptions of TensorFlow.js's models, under any names.
  Names tfjs_descriptions() const {
    Names names = files_;
    std::erase_if(
        names, [&](const std::string& name) { return !name.ends_with(".json") || !is_tfjs(name); });
    return names;
  }

  Names tfjs(const std::string& name) const {
    if (!is_tfjs(name)) return {};
    const Names shards = shards_of(name);
    std::set<std::string> own(shards.begin(), shards.end());
    for (const std::string& other : tfjs_descriptions()) {
      if (std::error_code absent; fs::equivalent(place_of(other), place_of(name), absent)) continue;
      for (const std::string& shard : shards_of(other)) own.erase(shard);
    }
    return with_parts(name, {own.begin(), own.end()});
  }

  Names meta_graph(const std::string& name) const {
    return with_parts(name, checkpoint(fs::path(name).stem().string()));
  }

 private:
  fs::path place_of(const std::string& name) const { return folder_.path() / name; }
  Bytes open(const std::string& name) const { return folder_.home_of(name).open(name); }
  Json json(const std::string& name) const {
    return unless_unreadable([&] { return Json::parse(open(name)); });
  }
  bool is_tfjs(const std::string& name) const {
    return unless_unreadable([&] { return describes_tfjs_model(open(name)); });
  }

  // A part that is missing, or that the model may not read, such as a link that leads elsewhere,
  // is left out.
  Names with_parts(const std::string& main, Names parts) const {
    if (!folder_.has(main)) return {};
    const Folder home = folder_.home_of(main);
    std::erase_if(parts, [&](const std::string& part) { return !home.can_open(part); });
    parts.insert(parts.begin(), main);
    return parts;
  }

  Names shards_of(const std::string& name) const {
    return unless_unreadable([&] {
      Names shards;
      const Json description = json(name);
      for (const Json& group : description.at("weightsManifest").as_array()) {
        for (const Json& path : group.at("paths").as_array())
          shards.push_back(fs::path(path.as_string()).lexically_normal().generic_string());
      }
      return shards;
    });
  }

  Names checkpoint(const std::string& prefix) const {
    const std::string inner = fs::path(prefix).parent_path().string();
    Names names = inner.empty() ? files_ : folder_.files_under(inner);
    std::erase_if(names, [&](const std::string& name) {
      const bool is_shard =
          name.starts_with(prefix + ".data-") && name.size() == prefix.size() + kShardEnding;
      return !is_shard && name != prefix + ".index";
    });
    return names;
  }

  Names saved_model() const {
    const std::string main = folder_.has("saved_model.pb") ? "saved_model.pb" : "saved_model.pbtxt";
    if (!folder_.has(main)) return {};
    Names parts = checkpoint("variables/variables");
    parts.insert(parts.end(), {"fingerprint.pb", "keras_metadata.pb", "tfhub_module.pb"});
    if (main == "saved_model.pb") parts.emplace_back("saved_model.pbtxt");
    // Only the graph can tell its assets from a web site's.
    if (!folder_.files_under("assets").empty())
      std::ranges::move(unless_unreadable([&] { return assets(main); }), back_inserter(parts));
    return with_parts(main, parts);
  }

  Names assets(const std::string& main) const {
    Names names;
    const auto document = read_proto(open(main), tensorflow::Packaging::kSavedModel);
    for (const tensorflow::MetaGraphDef& graph : document.meta_graphs) {
      for (const tensorflow::Asset& asset : assets_of(graph))
        names.push_back("assets/" + fs::path(asset.file_name).filename().string());
    }
    return names;
  }

  Names unpacked_keras() const {
    const Json config = json("config.json");
    if (!config.contains("class_name") || !config.contains("config")) return {};
    Names parts = {"model.weights.h5", "model.weights.json"};
    if (json("metadata.json").contains("keras_version")) parts.emplace_back("metadata.json");
    const std::string index = json("model.weights.json").dump();
    std::ranges::copy_if(files_, back_inserter(parts), [&](const std::string& name) {
      return name.ends_with(".weights.h5") && index.find(Json(name).dump()) < index.size();
    });
    // These are the only assets that Keras's own layers have.
    for (const char* inner : {"assets/layers", "assets/_layer_checkpoint_dependencies"}) {
      std::ranges::copy_if(
          folder_.files_under(inner), back_inserter(parts),
          [](const std::string& name) { return name.ends_with("/vocabulary.txt"); });
    }
    return with_parts("config.json", parts);
  }

  Names folder_checkpoint() const {
    Names names = meta_graph("model.meta");
    // If it lists another, it is the record of the user's own training.
    if (!names.empty() && unless_unreadable([&] { return latest_checkpoint(folder_); }) == "model")
      names.emplace_back("checkpoint");
    return names;
  }

  static constexpr size_t kShardEnding = std::string_view(".data-00000-of-00001").size();

  Folder folder_;
  Names files_;
};

[[noreturn]] void fail_as_hidden(const ModelPlace& place, const fs::path& other) {
  throw Error({.code = Code::kUsage,
               .message = fmt::format("{} would be loaded in place of a new model at {}",
                                      other.lexically_normal().string(), place.path.string()),
               .cause = other.string(),
               .help = "move it away, or write somewhere else"});
}

Names occupant_of_folder(const ModelPlace& place) {
  const Survey survey(place.folder);
  const std::vector<Names> models = survey.main_models();
  if (place.format == Format::kMetaGraph) {
    for (const std::string& name : survey.tfjs_descriptions()) {
      if (name != "model.json") fail_as_hidden(place, place.folder / name);
    }
  }
  const auto has = [&](const char* name) { return Folder(place.folder).has(name); };
  const bool follows_json = place.format == Format::kMetaGraph || place.format == Format::kKerasV3;
  if (follows_json && has("model.json") && survey.tfjs("model.json").empty())
    fail_as_hidden(place, place.folder / "model.json");
  if (models.empty()) return {};
  // Of models that the user keeps side by side, only the one of this format is meant.
  const std::string& first = models.front().front();
  if (models.size() > 1 && first != place.main_file) fail_as_hidden(place, place.folder / first);
  return models.front();
}

Names occupant_of_file(const ModelPlace& place) {
  std::error_code absent;
  const fs::path file = place.folder / place.main_file;
  const bool is_prefix = place.format == Format::kMetaGraph && place.path.extension() != ".meta";
  if (is_prefix && fs::exists(place.path, absent)) fail_as_hidden(place, place.path);
  if (!fs::is_regular_file(file, absent)) return {};
  Names names;
  if (place.format == Format::kMetaGraph) names = Survey(place.folder).meta_graph(place.main_file);
  if (place.format == Format::kTfjsLayersModel || place.format == Format::kTfjsGraphModel)
    names = Survey(place.folder).tfjs(place.main_file);
  return names.empty() ? Names{place.main_file} : names;
}

}  // namespace

Names occupant_of(const ModelPlace& place) {
  const Borrowing glance(BorrowedFiles::Purpose::kChecking);
  Names names = place.is_whole_folder ? occupant_of_folder(place) : occupant_of_file(place);
  // A replacement that was killed has left a part of the old model or of the new one.
  if (names.empty()) {
    names = OutputFolder::left_by_kills(place.folder);
    if (std::ranges::count(names, place.main_file) == 0) names.clear();
    const Folder folder(place.folder);
    std::erase_if(names, [&](const std::string& name) { return !folder.can_open(name); });
  }
  std::set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

}  // namespace trueshape
