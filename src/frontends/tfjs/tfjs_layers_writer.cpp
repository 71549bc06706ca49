#include "frontends/tfjs/tfjs_layers.h"
#include "frontends/tfjs/tfjs_output.h"

namespace trueshape {
namespace {

std::vector<TfjsWeight> named(std::span<const keras::StoredWeight> stored) {
  std::vector<TfjsWeight> weights;
  for (const keras::StoredWeight& weight : stored) weights.push_back({weight.name, weight.tensor});
  return weights;
}

Json write_weights(const keras::Document& document, const TfjsOutput& output,
                   bool splits_by_layer) {
  Json::Array manifest;
  const auto layer_of = [](const keras::StoredWeight& weight) {
    return weight.name.substr(0, weight.name.find('/'));
  };
  std::span<const keras::StoredWeight> rest = document.weights;
  do {
    const auto end = std::ranges::find_if(rest, [&](const keras::StoredWeight& weight) {
      return splits_by_layer && layer_of(weight) != layer_of(rest.front());
    });
    manifest.push_back(output.write_group(named({rest.begin(), end}),
                                          fmt::format("group{}", manifest.size() + 1)));
    rest = {end, rest.end()};
  } while (!rest.empty());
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

void write_tfjs_layers(const keras::Document& document, const std::filesystem::path& path,
                       const WeightStorage& storage) {
  if (document.keys == keras::WeightKeys::kByLayer) {
    fail(Code::kUnsupportedOp, "{} cannot be saved as a layers model without conversion",
         document.file_name);
  }
  TfjsOutput output(path, storage);
  Json json = describe(document);
  json.member("weightsManifest") = write_weights(document, output, storage.splits_by_layer);
  output.commit(json);
}

}  // namespace trueshape
