#include "formats/keras_writers.h"
#include "formats/tfjs_output.h"

namespace trueshape {
namespace {

std::vector<TfjsWeight> named(std::span<const keras::StoredWeight> stored) {
  std::vector<TfjsWeight> weights;
  for (const keras::StoredWeight& weight : stored) weights.push_back({weight.name, weight.tensor});
  return weights;
}

Json write_weights(const keras::Document& document, const TfjsOutput& output) {
  Json::Array manifest = {output.write_group(named(document.weights))};
  if (!document.optimizer_state.empty()) {
    Json group = output.write_group(named(document.optimizer_state), "optimizer");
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

void write_tfjs_layers(const keras::Document& document, const std::filesystem::path& path) {
  if (document.keys == keras::WeightKeys::kByLayer) {
    fail(Code::kUnsupportedOp, "{} cannot be saved as a layers model without conversion",
         document.file_name);
  }
  TfjsOutput output(path);
  Json json = describe(document);
  json.member("weightsManifest") = write_weights(document, output);
  output.commit(json);
}

}  // namespace trueshape
