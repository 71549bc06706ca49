#include "diff/settings.h"

#include "core/base/fail.h"
#include "frontends/keras/lambda/lambda.h"

namespace trueshape::checking {
namespace {

// Settings that play no part in what a trained model predicts.
bool is_idle(std::string_view key) {
  return key == "name" || key == "trainable" || key == "seed" || key.starts_with('_') ||
         key.ends_with("_initializer") || key.ends_with("_regularizer") ||
         key.ends_with("_constraint") || key.ends_with("input_shape");
}

// The settings of a fused node cannot be compared with those of an unfused one.
bool is_fused(const Json& settings) {
  return settings["op"].is_string() && is_fused_op(settings["op"].as_string());
}

// Keras 2 and 3 write some settings in different JSON forms, so only like forms are compared.
bool differ(const Json& a, const Json& b) {
  if (a.is_number() && b.is_number()) {
    return static_cast<float>(a.as_number()) != static_cast<float>(b.as_number());
  }
  return a.is_object() == b.is_object() && a.is_array() == b.is_array() && a != b;
}

// A Lambda's bytecode says nothing to a reader, and also depends on the Python and on the name of
// the source file. Its expression is compared instead.
Json readable(Json settings) {
  if (!settings["function"].is_array() && !settings["function"].is_object()) return settings;
  const std::string expression = keras::lambda::expression_of(settings);
  for (const char* key : {"function", "module", "output_shape"}) settings.erase(key);
  if (!expression.empty()) settings.member("function") = expression;
  return settings;
}

}  // namespace

std::optional<std::string> find_changed_setting(const Recording& first, std::string_view first_name,
                                                const Recording& second,
                                                std::string_view second_name) {
  if (!first.model || !second.model) return std::nullopt;
  const ModelDocument& our_document = *first.model->document;
  const ModelDocument& their_document = *second.model->document;
  // Two frameworks may mean different things by a setting of one name.
  if (typeid(our_document) != typeid(their_document)) return std::nullopt;
  const Json ours = readable(our_document.settings_of(first_name));
  const Json theirs = readable(their_document.settings_of(second_name));
  if (ours.is_null() || is_fused(ours) != is_fused(theirs)) return std::nullopt;
  for (const auto& [key, value] : ours.as_object()) {
    if (is_idle(key) || !theirs.contains(key) || !differ(value, theirs[key])) continue;
    return fmt::format("its `{}` is {} against {}", key, value.dump(), theirs[key].dump());
  }
  return std::nullopt;
}

}  // namespace trueshape::checking
