#include "engine/passes/random_models/draft.h"

#include <algorithm>
#include <cmath>

#include "core/base/fail.h"
#include "core/base/integers.h"
#include "support/graphs.h"

namespace trueshape::random_models {
namespace {

DType choose_dtype(Dice& dice) {
  return dice.one_in(25) ? dice.among({DType::kFloat16, DType::kBFloat16}) : DType::kFloat32;
}

// Such that results stay near 1, and that no weight has a value at which a fault would not show.
Tensor random_weight(std::string_view name, const Extents& extents, uint64_t seed) {
  if (name == "gamma" || name == "scale" || name == "moving_variance") {
    return random_tensor(DType::kFloat32, extents, 0.5, 1.5, seed);
  }
  const double bound =
      name.ends_with("kernel") ? std::sqrt(2.0 * extents.back() / element_count(extents)) : 0.5;
  return random_tensor(DType::kFloat32, extents, -bound, bound, seed);
}

Json::Array reference_to(const Flow& flow) { return {flow.layer, flow.call, 0}; }

}  // namespace

Json to_json(const Extents& numbers) { return Json::Array(numbers.begin(), numbers.end()); }

Json instance(std::string_view class_name, Json::Object config) {
  return Json::Object{{"class_name", class_name}, {"config", std::move(config)}};
}

Draft::Draft(uint64_t seed)
    : dice(seed), is_channels_first(dice.one_in(6)), compute_dtype(choose_dtype(dice)) {
  document_.file_name = "model";
  document_.keys = keras::WeightKeys::kByName;
  document_.keras_version = dice.one_in(3) ? "2.19.0" : "3.15.1";
  document_.generation = keras::generation_of(document_.keras_version, {});
}

Flow Draft::add_input(Extents shape, DType dtype) {
  Json::Array batch_shape = to_json(shape).as_array();
  batch_shape.emplace(batch_shape.begin());
  const Json description = instance(
      "InputLayer", {{"name", "x"}, {"batch_input_shape", batch_shape}, {"dtype", name_of(dtype)}});
  layers_.push_back({.description = description, .output = {"x", 0, std::move(shape)}});
  if (is_float(dtype)) flows_.push_back(layers_.back().output);
  return layers_.back().output;
}

Flow Draft::add(LayerSpec layer, const std::vector<Flow>& inputs) {
  const std::string name = fmt::format("layer{}", layers_.size());
  layer.config.emplace_back("name", name);
  if (compute_dtype != DType::kFloat32) {
    layer.config.emplace_back("dtype", fmt::format("mixed_{}", compute_dtype));
  }
  layer.config.emplace_back("trainable", layer.weights.empty() || !dice.one_in(7));
  for (const auto& [weight, extents] : layer.weights) {
    document_.weights.push_back(
        {.name = fmt::format("{}/{}", name, weight),
         .tensor = StoredTensor(random_weight(weight, extents, dice.seed()))});
  }
  Json description = instance(layer.class_name, std::move(layer.config));
  description.member("inbound_nodes") = Json::Array();
  const bool makes_mask = layer.class_name == "Masking" || layer.class_name == "Embedding";
  layers_.push_back({.description = std::move(description),
                     .keywords = std::move(layer.keywords),
                     .input = inputs[0].shape,
                     .output = {name, 0, layer.output.value_or(inputs[0].shape), makes_mask},
                     .can_be_shared = !layer.weights.empty() && !makes_mask && inputs.size() == 1 &&
                                      !inputs[0].may_have_mask});
  return call(layers_.back(), inputs);
}

std::optional<Flow> Draft::share_layer(const Flow& x) {
  std::vector<Added*> fitting;
  for (Added& layer : layers_) {
    if (layer.can_be_shared && layer.input == x.shape) fitting.push_back(&layer);
  }
  if (fitting.empty() || x.may_have_mask) return std::nullopt;
  return call(*dice.among(fitting), {x});
}

Flow Draft::call(Added& layer, const std::vector<Flow>& inputs) {
  Json::Array node;
  for (const Flow& input : inputs) {
    node.emplace_back(reference_to(input)).as_array().push_back(layer.keywords);
  }
  Json::Array& nodes = layer.description.member("inbound_nodes").as_array();
  Flow output = layer.output;
  output.call = std::ssize(nodes);
  output.may_have_mask |= output.rank() > 1 && std::ranges::any_of(inputs, &Flow::may_have_mask);
  nodes.emplace_back(std::move(node));
  return flows_.emplace_back(std::move(output));
}

keras::Document Draft::finish(const std::vector<Flow>& outputs) && {
  Json::Array layers;
  for (Added& layer : layers_) layers.push_back(std::move(layer.description));
  Json::Array results;
  for (const Flow& output : outputs) results.emplace_back(reference_to(output));
  document_.model = instance("Functional", {{"name", "model"},
                                            {"layers", std::move(layers)},
                                            {"input_layers", reference_to(layers_[0].output)},
                                            {"output_layers", std::move(results)}});
  return std::move(document_);
}

}  // namespace trueshape::random_models
