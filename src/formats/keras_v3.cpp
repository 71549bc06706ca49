#include "formats/keras_v3.h"

#include <algorithm>
#include <set>

#include "base/model_files.h"
#include "base/os.h"
#include "containers/hdf5/reader.h"
#include "containers/zip.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

// The files of an archive or folder. Each is taken once; those left over are attachments.
class Members {
 public:
  explicit Members(const fs::path& path) : path_(path) {
    std::error_code error;
    if (!fs::is_directory(path, error)) {
      archive_.emplace(os::map_file(path));
      for (const ZipArchive::Entry& entry : archive_->entries()) left_.insert(entry.name);
      return;
    }
    // A folder may hold anything else besides the model, so only its assets are gathered.
    for (const auto& entry : fs::directory_iterator(path, error)) add(entry);
    for (const auto& entry : fs::recursive_directory_iterator(path / "assets", error)) add(entry);
  }

  bool has(const std::string& name) const { return left_.contains(name); }

  Bytes take(const std::string& name) {
    left_.erase(name);
    return archive_ ? archive_->read(name) : os::map_file(path_within(path_, name));
  }

  std::vector<keras::Attachment> take_attachments() {
    std::vector<keras::Attachment> attachments;
    for (const std::string& name : std::set(left_)) {
      if (archive_ || name.starts_with("assets/")) attachments.push_back({name, take(name)});
    }
    return attachments;
  }

 private:
  void add(const fs::directory_entry& entry) {
    std::error_code error;
    if (!entry.is_regular_file(error)) return;
    left_.insert(entry.path().lexically_relative(path_).generic_string());
  }

  fs::path path_;
  std::optional<ZipArchive> archive_;
  std::set<std::string> left_;
};

// A large model's "weight_map" gives each layer's shard, or a list of them.
std::set<std::string> weight_files(Members& members) {
  if (members.has("model.weights.h5")) return {"model.weights.h5"};
  if (!members.has("model.weights.json")) return {};
  std::set<std::string> names;
  const Json index = Json::parse(members.take("model.weights.json"));
  for (const auto& [layer, shards] : index.at("weight_map").as_object()) {
    for (const Json& shard : shards.is_array() ? shards.as_array() : Json::Array{shards}) {
      names.insert(shard.as_string());
    }
  }
  return names;
}

void read_weights(const Bytes& file, keras::Document& document) {
  reject_stand_in(file);
  hdf5::Object::open(file).visit([&](const hdf5::Object& object) {
    if (!object.is_dataset()) return;
    std::string key = object.path().substr(1);
    std::ranges::replace(key, '\\', '/');
    auto& weights = key.starts_with("optimizer/") ? document.optimizer_state : document.weights;
    weights.push_back({.name = std::move(key), .tensor = object.data()});
  });
}

// HDF5 lists "vars/10" before "vars/2".
void sort_by_number(std::vector<keras::StoredWeight>& weights) {
  std::ranges::stable_sort(weights, {},
                           [](const keras::StoredWeight& weight) { return weight.name.size(); });
}

}  // namespace

keras::Document read_keras_v3(const fs::path& path) {
  Members members(path);
  keras::Document document{.file_name = path.string(), .keys = keras::WeightKeys::kByPath};
  if (!members.has("config.json")) {
    blame(document.file_name, Code::kBadFile,
          "{}: there is no config.json in it, so it holds no architecture", document.file_name);
  }
  document.model = Json::parse(members.take("config.json"));
  const Json& compile = document.model["compile_config"];
  if (compile != Json(Json::Object())) document.compile = compile;
  if (members.has("metadata.json")) document.metadata = Json::parse(members.take("metadata.json"));
  const Json& version = document.metadata["keras_version"];
  if (version.is_string()) document.keras_version = version.as_string();
  document.generation = keras::generation_of(document.keras_version, document.model);

  const std::set<std::string> files = weight_files(members);
  if (files.empty()) keras::fail_without_weights(document.file_name, "has no model.weights.h5");
  for (const std::string& name : files) read_weights(members.take(name), document);
  sort_by_number(document.optimizer_state);
  document.attachments = members.take_attachments();
  return document;
}

}  // namespace trueshape
