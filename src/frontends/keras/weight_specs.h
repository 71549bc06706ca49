// How a layer's definition names its weights.
#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// Whether a flag or a count is on. One that is missing has its default.
bool is_on(const Json& setting, bool by_default = false);

// Collects the weights that a layer with these settings has. Calls can be chained.
class WeightSpecs {
 public:
  WeightSpecs(const Json& config, Generation generation)
      : config_(&config), generation_(generation) {}

  const Json& setting(std::string_view key) const { return (*config_)[key]; }
  bool is_on(std::string_view key, bool by_default = false) const {
    return keras::is_on(setting(key), by_default);
  }
  Generation generation() const { return generation_; }

  // A weight that gradients change.
  WeightSpecs& learnt(std::string name, bool is_present = true);
  // Weights that gradients do not change, such as a moving mean.
  WeightSpecs& statistics(std::initializer_list<const char*> names, bool are_present = true);
  // "bias", unless "use_bias" is off.
  WeightSpecs& bias() { return learnt("bias", is_on("use_bias", true)); }
  // If "lora_rank" is set, adds the two LoRA factors of the first weight, and freezes that weight.
  WeightSpecs& lora();

  // The weights, each with the regularizer and the constraint that the settings give it.
  std::vector<Weight> finish();

 private:
  std::string settings_prefix(const std::string& weight) const;

  const Json* config_;
  Generation generation_;
  std::vector<Weight> weights_;
};

}  // namespace trueshape::keras
