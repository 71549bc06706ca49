#include "frontends/keras/weight_specs.h"

#include "core/base/fail.h"

namespace trueshape::keras {

bool is_on(const Json& setting, bool by_default) {
  return setting.is_null() ? by_default : setting != Json(false) && setting != Json(0);
}

WeightSpecs& WeightSpecs::learnt(std::string name, bool is_present) {
  if (is_present) weights_.push_back({.name = std::move(name)});
  return *this;
}

WeightSpecs& WeightSpecs::statistics(std::initializer_list<const char*> names, bool are_present) {
  for (const char* name : names) {
    if (are_present) weights_.push_back({.name = name, .learnt = false});
  }
  return *this;
}

WeightSpecs& WeightSpecs::lora() {
  if (!is_on("lora_rank")) return *this;
  weights_.front().learnt = false;
  const std::string adapted = weights_.front().name;
  // The factors are optional, because a .keras file adds their product to the weight and omits
  // them.
  for (const char* factor : {"a", "b"}) {
    weights_.push_back({.name = fmt::format("lora_{}_{}", adapted, factor), .optional = true});
  }
  return *this;
}

std::vector<Weight> WeightSpecs::finish() {
  for (Weight& weight : weights_) {
    const std::string prefix = settings_prefix(weight.name);
    weight.regularizer = setting(prefix + "_regularizer");
    weight.constraint = setting(prefix + "_constraint");
  }
  return std::move(weights_);
}

// What the settings of a weight start with: "recurrent_kernel" has a "recurrent_regularizer".
std::string WeightSpecs::settings_prefix(const std::string& weight) const {
  if (weight.starts_with("lora_")) return weights_.front().name;
  if (weight == "kernel" && config_->contains("depth_multiplier")) return "depthwise";
  return weight.substr(0, weight.find("_kernel"));
}

}  // namespace trueshape::keras
