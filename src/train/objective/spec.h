#pragma once

#include <algorithm>
#include <span>

#include "frontends/keras/settings.h"

namespace trueshape::keras {

// A loss, metric, optimizer, schedule, regulariser or constraint: a name with settings.
class Spec {
 public:
  // From a name, or from any of the forms in which Keras serialises a class or a function.
  explicit Spec(const Json& description);

  // The name as it was spelt: "mse", "MeanSquaredError".
  const std::string& name() const { return name_; }
  // The normalised name, which all spellings share: "meansquarederror". Empty if the class is not
  // Keras's own.
  const std::string& key() const { return key_; }
  // Whether it was serialised as an instance of its class.
  bool is_instance() const { return is_instance_; }
  // Null unless it is Python code that the user has handed over.
  const Json& annotation() const { return annotation_; }
  bool is_traced() const { return !annotation_.is_null(); }
  Settings config() const { return {config_, asked_}; }

  // Returns the rule whose `name` normalises to key(), or null.
  template <class Rules>
  const Rules::value_type* find_in(const Rules& rules) const {
    const auto found =
        std::ranges::find_if(rules, [&](const auto& rule) { return key_of(rule.name) == key_; });
    return found == rules.end() ? nullptr : &*found;
  }
  // Throws `unsupported-op`. `kind` is "loss", "optimizer" and so on.
  [[noreturn]] void fail_unknown(std::string_view kind) const;

  static std::string key_of(std::string_view name);

 private:
  std::string name_;
  std::string key_;
  bool is_instance_ = false;
  Json annotation_;
  Json config_ = Json::Object();
  mutable Settings::Keys asked_;
};

// Whether `json` describes one object, as opposed to a dictionary of them.
bool is_description(const Json& json);

}  // namespace trueshape::keras
