#include "frontends/keras/translation.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/base/places.h"
#include "core/base/suggest.h"
#include "frontends/keras/settings.h"

namespace trueshape::keras {

std::string_view name_of(Generation generation) {
  if (generation == Generation::kTfjs) return "TensorFlow.js";
  return generation == Generation::kKeras2 ? "Keras 2" : "Keras 3";
}

Finding unsupported_in(const Layer& layer, std::string_view what, Generation target, Code code) {
  const Format graph = target == Generation::kTfjs ? Format::kTfjsGraphModel : Format::kSavedModel;
  return at_layer(layer.name, layer.class_name,
                  {.code = code,
                   .message = fmt::format("{} has no equal of {}", name_of(target), what),
                   .suggestions = {suggest("a graph can hold it: {}", action::Convert{graph})}});
}

void reject_setting(const Layer& layer, std::string_view key, const Json& value,
                    Generation target) {
  throw Error(unsupported_in(layer, fmt::format("{}={:.60}", key, value.dump()), target));
}

std::optional<int64_t> sole_axis(const Layer& layer) {
  const Json& axes = unwrapped(layer.config["axis"]);
  const Json& axis = axes.is_array() && axes.as_array().size() == 1 ? axes.at(0) : axes;
  return axis.is_integer() ? std::optional(axis.as_integer()) : std::nullopt;
}

bool ends_in_softmax(const Layer& layer) {
  const Json& activation = layer.config["activation"];
  return activation == Json("softmax") || activation == Json("log_softmax");
}

double activation_gain(const Layer& layer, GenerationChange generation_change,
                       std::string_view key) {
  const bool to_keras3 = generation_change.to == Generation::kKeras3;
  const bool changes_slope = (generation_change.from == Generation::kKeras3) != to_keras3;
  if (!changes_slope || layer.config[key] != Json("hard_sigmoid")) return 1;
  return to_keras3 ? 6.0 / 5 : 5.0 / 6;
}

void scale_weights(std::span<StoredTensor> weights, const std::vector<double>& gains) {
  if (std::ranges::count(gains, 1.0) == std::ssize(gains)) return;
  for (StoredTensor& weight : weights) {
    const int64_t width = weight.extents().empty() ? 1 : weight.extents().back();
    const auto read = [weight, gains, width] {
      Tensor values = weight.read().clone();
      for (int64_t i = 0; i < values.size(); ++i) {
        store(values, i, load<double>(values, i) * gains[i % width * std::ssize(gains) / width]);
      }
      return values;
    };
    weight = {weight.dtype(), weight.extents(), read};
  }
}

void scale_for_activation(const Layer& layer, GenerationChange generation_change,
                          std::vector<StoredTensor>& weights) {
  scale_weights(weights, {activation_gain(layer, generation_change)});
}

}  // namespace trueshape::keras
