#include "frontends/keras/traced/annotations.h"

#include <algorithm>

#include "core/base/fail.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/layers/families.h"
#include "frontends/keras/lower.h"
#include "frontends/keras/traced/last_layers.h"
#include "frontends/tracer.h"

namespace trueshape::keras {
namespace {

Json known_classes() {
  Json::Array names;
  for (const auto family : kLayerFamilies) {
    for (const LayerDefinition& definition : family()) names.emplace_back(definition.names);
  }
  return names;
}

// A layer that was made from a file has no weights until it is called, and only a lowering knows
// the shapes to call it with.
void build_layers(const Document& document) {
  try {
    lower(document, {});
  } catch (const Error&) {  // NOLINT(bugprone-empty-catch): whoever uses the model meets it again
  }
}

// An .h5 file holds only the name of a function, also within the class that wraps it.
Json with_bare_function(Json saved) {
  if (saved["class_name"] == Json("function")) return saved["config"];
  if (saved["config"].contains("fn"))
    saved.member("config").member("fn") = with_bare_function(saved["config"]["fn"]);
  return saved;
}

void erase_annotations(Json& json) {
  if (json.is_array()) std::ranges::for_each(json.as_array(), erase_annotations);
  if (!json.is_object()) return;
  json.erase(kAnnotation);
  for (auto& [key, item] : json.as_object()) erase_annotations(item);
}

}  // namespace

void annotate_python_parts(Document& document, const std::filesystem::path& path) {
  if (!has_tracer()) return;
  const Json code = ask_tracer(Json::Object{{"ask", "code"}, {"file", path.string()}}).facts;
  // Only the temporary file of a live model is the tracer's own work.
  if (code != Json("live")) {
    erase_annotations(document.model);
    erase_annotations(document.compile);
  }
  if (code.is_null()) return;

  const Json request = Json::Object{{"ask", "annotate"},
                                    {"file", path.string()},
                                    {"is_keras3", document.generation == Generation::kKeras3},
                                    {"known_classes", known_classes()},
                                    {"model", document.model},
                                    {"compile", document.compile}};
  const auto annotate = [&] {
    Json reply = ask_tracer(request).facts;
    if (reply.contains("failure")) {
      fail_with_cause(document.file_name, Code::kBadFile, "{}: {}", document.file_name,
                      reply["failure"].at("message").as_string());
    }
    document.model = std::move(reply.member("model"));
    document.compile = std::move(reply.member("compile"));
    return reply["has_unbuilt_layers"] == Json(true);
  };
  if (annotate()) {
    build_layers(document);
    annotate();
  }
  if (has_python_parts(document.model)) note_last_layers(document);
}

const Json& annotation_of(const Json& description) {
  static const Json none;
  return has_tracer() ? description[kAnnotation] : none;
}

bool has_python_parts(const Json& configuration) {
  if (configuration.is_array())
    return std::ranges::any_of(configuration.as_array(), has_python_parts);
  if (!configuration.is_object()) return false;
  return annotation_of(configuration)["is_python"] == Json(true) ||
         std::ranges::any_of(configuration.as_object(), has_python_parts,
                             &Json::Object::value_type::second);
}

Json without_annotations(Json configuration, WeightKeys keys) {
  if (configuration.is_array()) {
    for (Json& item : configuration.as_array()) item = without_annotations(std::move(item), keys);
  }
  if (!configuration.is_object()) return configuration;
  const Json& annotation = annotation_of(configuration);
  if (annotation["unsaveable"].is_string()) {
    const std::string& name = annotation.at("name").as_string();
    throw Error({.code = Code::kUnsupportedOp,
                 .message = fmt::format("Keras could not load `{}` from a file: {}", name,
                                        annotation["unsaveable"].as_string()),
                 .cause = name,
                 .help = "it can be written in a graph format, such as saved_model"});
  }
  if (const Json& saved = annotation["saved_as"]; !saved.is_null())
    return keys == WeightKeys::kByLayer ? with_bare_function(saved) : saved;
  if (!annotation.is_null()) configuration.erase(kAnnotation);
  for (auto& [key, item] : configuration.as_object())
    item = without_annotations(std::move(item), keys);
  return configuration;
}

}  // namespace trueshape::keras
