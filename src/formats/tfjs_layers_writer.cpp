#include "base/output_file.h"
#include "base/output_folder.h"
#include "formats/keras_writers.h"
#include "formats/tfjs_weights.h"

namespace trueshape {
namespace {

namespace fs = std::filesystem;

// The manifest's entry for these weights.
Json write_group(std::span<const keras::StoredWeight> stored, const fs::path& folder,
                 const std::string& stem) {
  std::vector<TfjsWeight> weights;
  for (const keras::StoredWeight& weight : stored) weights.push_back({weight.name, weight.tensor});
  return write_tfjs_weights(weights, folder, stem).at(0);
}

Json write_weights(const keras::Document& document, const fs::path& folder,
                   const std::string& prefix) {
  Json::Array manifest = {write_group(document.weights, folder, prefix + "group1")};
  if (!document.optimizer_state.empty()) {
    Json group = write_group(document.optimizer_state, folder, prefix + "optimizer");
    for (Json& weight : group.member("weights").as_array()) weight.member("group") = "optimizer";
    manifest.push_back(std::move(group));
  }
  return manifest;
}

// Puts the configurations back where TensorFlow.js, or else its converter, had them.
Json describe(const keras::Document& document) {
  Json json = document.metadata;
  const bool is_converted = json.contains("modelTopology");
  Json& topology = json.member("modelTopology");
  (is_converted ? topology.member("model_config") : topology) = document.model;
  if (!document.compile.is_null()) {
    (is_converted ? topology.member("training_config") : json.member("trainingConfig")) =
        document.compile;
  }
  return json;
}

}  // namespace

void write_tfjs_layers(const keras::Document& document, const fs::path& path) {
  if (document.keys == keras::WeightKeys::kByLayer) {
    fail(Code::kUnsupportedOp, "{} cannot be saved as a layers model without conversion",
         document.file_name);
  }
  const fs::path json_path = path.extension() == ".json" ? path : path / "model.json";
  // Another model in the same folder must keep its shards.
  const std::string prefix = json_path.stem() == "model" ? "" : json_path.stem().string() + "-";
  OutputFolder folder(json_path.has_parent_path() ? json_path.parent_path() : ".");
  Json json = describe(document);
  json.member("weightsManifest") = write_weights(document, folder.staging(), prefix);
  write_file(folder.staging() / json_path.filename(), json.dump());
  folder.commit();
}

}  // namespace trueshape
