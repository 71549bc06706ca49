// The terms in which a layer's definition says what the layer becomes in another generation.
#pragma once

#include "core/base/fail.h"
#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// A change of generation.
struct GenerationChange {
  Generation from = Generation::kKeras2;
  Generation to = Generation::kKeras2;

  bool is_idle() const { return from == to; }
};

// A layer in the target's terms, without its name.
struct LayerDescription {
  std::string class_name;
  Json config = Json::Object();
};
using LayerDescriptions = std::vector<LayerDescription>;

// "Keras 3", "TensorFlow.js".
std::string_view name_of(Generation generation);

// That `target` has no equal of `what`, which is such as "its class" or "groups=4".
Finding unsupported_in(const Layer& layer, std::string_view what, Generation target,
                       Code code = Code::kTargetConfig);
// Throws that `target` has no equal of this setting with this value.
[[noreturn]] void reject_setting(const Layer& layer, std::string_view key, const Json& value,
                                 Generation target);

// The axis that a layer's "axis" names, if it names exactly one.
std::optional<int64_t> sole_axis(const Layer& layer);

// Softmax is the one activation that has an axis: the last, whatever the data format.
bool ends_in_softmax(const Layer& layer);

// `hard_sigmoid` has slope 1/6 in Keras 3 and 1/5 elsewhere. This is the factor on the input of the
// activation under `key` that makes up for that. It is 1 for every other activation.
double activation_gain(const Layer& layer, GenerationChange generation_change,
                       std::string_view key = "activation");

// Splits the last axis of each weight into equal runs, and multiplies each run by its gain.
void scale_weights(std::span<StoredTensor> weights, const std::vector<double>& gains);

// Multiplies all the weights by the gain of the layer's activation.
void scale_for_activation(const Layer& layer, GenerationChange generation_change,
                          std::vector<StoredTensor>& weights);

}  // namespace trueshape::keras
