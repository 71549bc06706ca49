#include "frontends/keras/formats/keras_v3.h"

#include <algorithm>
#include <set>

#include "core/base/model_files.h"
#include "io/containers/hdf5/reader.h"

namespace trueshape {
namespace {

// The files of an archive or folder. Each is taken once; those left over are attachments.
class Members {
 public:
  explicit Members(const Folder& folder) : folder_(folder) {}

  bool has(const std::string& name) const { return folder_.has(name); }

  Bytes take(const std::string& name) {
    taken_.insert(name);
    return folder_.open(name);
  }

  std::vector<keras::Attachment> attachments() const {
    std::vector<keras::Attachment> attachments;
    // A folder may hold anything else besides the model, so only its assets are gathered.
    for (const std::string& name : folder_.files_under(folder_.is_on_disk() ? "assets" : "")) {
      if (!taken_.contains(name)) attachments.push_back({name, folder_.open(name)});
    }
    return attachments;
  }

 private:
  const Folder& folder_;
  std::set<std::string> taken_;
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

}  // namespace

void sort_by_number(std::vector<keras::StoredWeight>& weights) {
  std::ranges::stable_sort(weights, {},
                           [](const keras::StoredWeight& weight) { return weight.name.size(); });
}

void read_weights_by_path(const Bytes& file, keras::Document& document) {
  reject_failed_download(file);
  document.keys = keras::WeightKeys::kByPath;
  hdf5::Object::open(file).visit([&](const hdf5::Object& object) {
    if (!object.is_dataset()) return;
    std::string key = object.path().substr(1);
    std::ranges::replace(key, '\\', '/');
    auto& weights = key.starts_with("optimizer/") ? document.optimizer_state : document.weights;
    weights.push_back({.name = std::move(key), .tensor = object.data()});
  });
}

keras::Document read_keras_v3(const Folder& folder, Part part) {
  Members members(folder);
  keras::Document document;
  document.file_name = folder.path().string();
  document.model = Json::parse(members.take("config.json"));
  const Json& compile = document.model["compile_config"];
  if (compile != Json(Json::Object())) document.compile = compile;
  if (members.has("metadata.json")) document.metadata = Json::parse(members.take("metadata.json"));
  const Json& version = document.metadata["keras_version"];
  if (version.is_string()) document.keras_version = version.as_string();
  document.generation = keras::generation_of(document.keras_version, document.model);

  const std::set<std::string> files = weight_files(members);
  if (files.empty() && part != Part::kArchitecture) {
    keras::fail_without_weights(document.file_name, "has no model.weights.h5");
  }
  for (const std::string& name : files) read_weights_by_path(members.take(name), document);
  sort_by_number(document.optimizer_state);
  document.attachments = members.attachments();
  return document;
}

}  // namespace trueshape
