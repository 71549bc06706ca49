#include "diff/settings.h"

#include "core/base/fail.h"
#include "frontends/keras/architecture.h"
#include "io/containers/protobuf/spellings.h"

namespace trueshape::diagnose {
namespace {

// Settings that play no part in what a trained model predicts.
bool is_idle(std::string_view key) {
  return key == "name" || key == "trainable" || key == "seed" || key.starts_with('_') ||
         key.ends_with("_initializer") || key.ends_with("_regularizer") ||
         key.ends_with("_constraint") || key.ends_with("input_shape");
}

Json layer_settings(const keras::Document& document, std::string_view name) {
  const keras::Architecture architecture(document);
  for (const keras::Layer* layer : keras::layers_within(architecture.model())) {
    if (layer->name != name || !layer->config.is_object()) continue;
    Json settings = layer->config;
    settings.member("class") = layer->class_name;
    return settings;
  }
  return {};
}

Json node_settings(const tensorflow::Document& document, std::string_view name) {
  Json settings;
  for_each_node(document.meta_graphs.front().graph, [&](const tensorflow::NodeDef& node) {
    if (node.name != name || !settings.is_null()) return;
    settings.member("op") = node.op;
    for (const auto& [key, attribute] : node.attributes) {
      // An attribute is an object with one member, which says its kind.
      const Json value = protobuf::to_json(attribute.message());
      if (value.as_object().empty()) continue;
      settings.member(key) = value.contains("s") ? attribute.text() : value.as_object()[0].second;
    }
  });
  return settings;
}

Json settings_of(const ModelFile& model, std::string_view name) {
  return model.layers() ? layer_settings(*model.layers(), name)
                        : node_settings(*model.graph(), name);
}

// The settings of such a node say little.
bool is_fused(const Json& settings) {
  return settings["op"].is_string() && is_fused_op(settings["op"].as_string());
}

// Keras 2 and 3 spell one setting in several ways, so only like spellings are compared.
bool differ(const Json& a, const Json& b) {
  if (a.is_number() && b.is_number()) {
    return static_cast<float>(a.as_number()) != static_cast<float>(b.as_number());
  }
  return a.is_object() == b.is_object() && a.is_array() == b.is_array() && a != b;
}

}  // namespace

std::optional<std::string> find_changed_setting(const Recording& first, std::string_view first_name,
                                                const Recording& second,
                                                std::string_view second_name) {
  if (!first.model || !second.model) return std::nullopt;
  if (holds_layers(first.model->format) != holds_layers(second.model->format)) return std::nullopt;
  const Json ours = settings_of(*first.model, first_name);
  const Json theirs = settings_of(*second.model, second_name);
  if (ours.is_null() || is_fused(ours) != is_fused(theirs)) return std::nullopt;
  for (const auto& [key, value] : ours.as_object()) {
    if (is_idle(key) || !theirs.contains(key) || !differ(value, theirs[key])) continue;
    return fmt::format("its `{}` is {} against {}", key, value.dump(), theirs[key].dump());
  }
  return std::nullopt;
}

}  // namespace trueshape::diagnose
