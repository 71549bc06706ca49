#include "frontends/keras/traced/last_layers.h"

#include <algorithm>

#include "frontends/keras/lower.h"
#include "frontends/keras/traced/annotations.h"

namespace trueshape::keras {
namespace {

constexpr std::string_view kLastLayers = "last_layers";

// For each origin's name, the names of the origins within it that give its outputs.
std::map<std::string, Json::Array> last_origins(const Graph& graph) {
  std::map<std::string, Json::Array> found;
  for (const Origin& inner : graph.origins()) {
    if (inner.parent == 0 || inner.outputs.empty()) continue;
    const Origin& outer = graph.origins()[inner.parent];
    const auto output = std::ranges::find(outer.outputs, inner.outputs.front());
    if (output == outer.outputs.end()) continue;
    Json::Array& names = found[outer.name];
    names.resize(outer.outputs.size());
    Json& name = names[output - outer.outputs.begin()];
    if (name.is_null()) name = inner.name;
  }
  return found;
}

void add_to_annotations(Json& json, const std::map<std::string, Json::Array>& last) {
  if (json.is_array()) {
    for (Json& item : json.as_array()) add_to_annotations(item, last);
  }
  if (!json.is_object()) return;
  for (auto& [key, item] : json.as_object()) add_to_annotations(item, last);
  if (!annotation_of(json).contains("sublayers")) return;
  const auto found = last.find(annotation_of(json).at("name").as_string());
  if (found != last.end()) json.member(kAnnotation).member(kLastLayers) = found->second;
}

}  // namespace

void note_last_layers(Document& document) {
  try {
    add_to_annotations(document.model, last_origins(lower(document, {}).program.graph()));
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever uses the model meets it again
  }
}

const Layer* last_layer_of(const Layer& layer, size_t output) {
  const Json& names = layer.annotation[kLastLayers];
  if (!names.is_array() || output >= names.as_array().size()) return nullptr;
  for (const auto& [role, inner] : layer.sublayers) {
    if (names.at(output) == Json(inner->name)) return inner;
  }
  return nullptr;
}

}  // namespace trueshape::keras
