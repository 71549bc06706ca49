#include "train/objective/spec.h"

#include <cctype>
#include <map>

#include "frontends/keras/traced/annotations.h"

namespace trueshape::keras {
namespace {

// Keras 2 registers its own optimizers as if they were a user's.
constexpr std::string_view kDefaultPackage = "Custom>";

bool is_from_keras(const Json& description) {
  const Json& module = description["module"];
  if (!module.is_string()) return description["registered_name"].is_null();
  const std::string package = module.as_string().substr(0, module.as_string().find('.'));
  return package == "keras" || package == "tf_keras" || package == "builtins";
}

}  // namespace

Spec::Spec(const Json& description) : annotation_(annotation_of(description)) {
  if (description.is_string()) {
    name_ = description.as_string();
    key_ = key_of(name_);
    return;
  }
  if (!is_description(description)) {
    fail(Code::kBadFile, "{} is neither a name nor an object with a class_name",
         description.dump());
  }
  const Json& config = description["config"];
  name_ = description["class_name"].as_string();
  if (name_ == "function" && config.is_string()) {
    name_ = config.as_string();
  } else if (name_ == "MeanMetricWrapper" || name_ == "LossFunctionWrapper") {
    config_ = config;
    const Spec function(config.at("fn"));
    name_ = function.name();
    if (function.key().empty()) return;
  } else {
    if (!config.is_null()) config_ = config.as_object();
    if (name_.starts_with(kDefaultPackage)) name_.erase(0, kDefaultPackage.size());
    is_instance_ = true;
  }
  asked_.emplace("fn");
  if (is_from_keras(description)) key_ = key_of(name_);
}

void Spec::fail_unknown(std::string_view kind) const {
  fail_with_cause(name_, Code::kUnsupportedOp, "the {} `{}` is not one of Keras's own", kind,
                  name_);
}

std::string Spec::key_of(std::string_view name) {
  static const std::map<std::string_view, std::string_view> short_names = {
      {"acc", "accuracy"},
      {"bce", "binarycrossentropy"},
      {"ce", "crossentropy"},
      {"cosine", "cosinesimilarity"},
      {"cosineproximity", "cosinesimilarity"},
      {"huberloss", "huber"},
      {"kld", "kldivergence"},
      {"kullbackleiblerdivergence", "kldivergence"},
      {"logcosherror", "logcosh"},
      {"mae", "meanabsoluteerror"},
      {"mape", "meanabsolutepercentageerror"},
      {"mse", "meansquarederror"},
      {"msle", "meansquaredlogarithmicerror"},
  };
  std::string key;
  for (const unsigned char letter : name) {
    if (letter != '_') key += static_cast<char>(std::tolower(letter));
  }
  const auto found = short_names.find(key);
  return found == short_names.end() ? key : std::string(found->second);
}

bool is_description(const Json& json) { return json["class_name"].is_string(); }

}  // namespace trueshape::keras
