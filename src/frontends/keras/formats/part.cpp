#include "frontends/keras/formats/part.h"

#include <algorithm>
#include <map>

#include "core/base/suggest.h"
#include "frontends/keras/architecture.h"

namespace trueshape {
namespace {

// Renames the weight groups after the model's layers. The numbers in layer names change each time
// that a script builds the model, so Keras pairs the layers that have weights with an .h5 file's
// groups by order.
void rename_groups_in_order(keras::Document& document) {
  std::map<std::string, size_t> places;
  for (const keras::StoredWeight& weight : document.weights)
    places.emplace(weight.group, places.size());
  const keras::Architecture architecture(document);
  std::vector<std::string> names;
  for (const auto& [role, layer] : architecture.model().sublayers) {
    if (!weights_within(*layer).empty()) names.push_back(layer->name);
  }
  const auto is_stored = [&](const std::string& name) { return places.contains(name); };
  if (names.size() != places.size() || std::ranges::all_of(names, is_stored)) return;
  for (keras::StoredWeight& weight : document.weights) weight.group = names[places[weight.group]];
}

}  // namespace

void fail_without_architecture(const std::string& file_name) {
  throw Error({
      .message = fmt::format("{}: the file holds only weights, and no architecture to put them in",
                             file_name),
      .cause = file_name,
      .suggestions = {suggest("give what `model.to_json()` wrote as the model, and this file as {}",
                              action::SetOption{OptionId::kWeights})},
  });
}

keras::Document join_parts(keras::Document architecture, keras::Document weights) {
  keras::Document joined = std::move(architecture);
  joined.keys = weights.keys;
  joined.weights = std::move(weights.weights);
  joined.optimizer_state.clear();
  joined.metadata = std::move(weights.metadata);
  if (!weights.attachments.empty()) joined.attachments = std::move(weights.attachments);
  if (joined.keras_version.empty() && weights.generation == joined.generation) {
    joined.keras_version = weights.keras_version;
  }
  if (joined.keys == keras::WeightKeys::kByLayer) rename_groups_in_order(joined);
  return joined;
}

}  // namespace trueshape
