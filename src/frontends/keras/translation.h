// Types and helpers with which a layer's definition translates the layer to another generation.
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

// A layer as the target generation describes it, without its name.
struct LayerDescription {
  std::string class_name;
  Json config = Json::Object();
};
using LayerDescriptions = std::vector<LayerDescription>;

// "Keras 3", "TensorFlow.js".
std::string_view name_of(Generation generation);

// A finding that `target` has no equivalent of `what`, such as "its class" or "groups=4".
Finding unsupported_in(const Layer& layer, std::string_view what, Generation target,
                       Code code = Code::kTargetConfig);
// Throws a finding that `target` has no equivalent of this setting with this value.
[[noreturn]] void reject_setting(const Layer& layer, std::string_view key, const Json& value,
                                 Generation target);

// The axis that a layer's "axis" names, if it names exactly one.
std::optional<int64_t> sole_axis(const Layer& layer);

// Whether the layer's activation is softmax. That is not elementwise: it works along the last axis,
// whatever the data format.
bool ends_in_softmax(const Layer& layer);

// Returns the factor on the input of the activation under `key` that keeps its result the same.
// `hard_sigmoid` needs one, since its slope is 1/6 in Keras 3 and 1/5 elsewhere. The factor is 1
// for every other activation.
double activation_gain(const Layer& layer, GenerationChange generation_change,
                       std::string_view key = "activation");

// Splits the last axis of each weight into equal runs, and multiplies each run by its gain.
void scale_weights(std::span<StoredTensor> weights, const std::vector<double>& gains);

// Multiplies all the weights by the gain of the layer's activation.
void scale_for_activation(const Layer& layer, GenerationChange generation_change,
                          std::vector<StoredTensor>& weights);

}  // namespace trueshape::keras
