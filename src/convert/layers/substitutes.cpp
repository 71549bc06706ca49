#include "convert/layers/substitutes.h"

#include "convert/tfjs_support.h"
#include "core/base/word_list.h"
#include "frontends/keras/layer_definition.h"
#include "frontends/keras/layers/new_layer.h"

namespace trueshape::converting {
namespace {

namespace new_layer = keras::new_layer;

// "add" for Keras 3's operation and for Keras 2's "math.add" or "__operators__.add".
std::string function_of(const Layer& layer) {
  if (layer.kind == Layer::Kind::kOperation) return keras::to_snake_case(layer.class_name);
  const Json& function = layer.config["function"];
  if (!definition_of(layer).call.wraps_function || !function.is_string()) return "";
  return function.as_string().substr(function.as_string().rfind('.') + 1);
}

}  // namespace

std::vector<LayerDescription> substitutes_for(const Layer& layer, Json config,
                                              GenerationChange generation_change) {
  LayerDescription own{layer.class_name, std::move(config)};
  const auto translate = definition_of(layer).versions.translate;
  return translate ? translate(layer, std::move(own), generation_change)
                   : std::vector{std::move(own)};
}

std::vector<StoredTensor> weights_for(const keras::Document& source, const Layer& layer,
                                      Generation target) {
  std::vector<StoredTensor> values;
  for (const keras::Weight& weight : layer.weights) {
    if (weight.stored.empty()) {
      fail_with_cause(layer.name, weight.optional ? Code::kUnsupportedOp : Code::kWeightMissing,
                      "`{}` ({}): {} holds no {} for it", layer.name, layer.class_name,
                      source.file_name, weight.name);
    }
    values.push_back(source.weights[weight.stored.front()].tensor);
  }
  definition_of(layer).versions.translate_weights(layer, {source.generation, target}, values);
  return values;
}

bool has_class(Generation generation, std::string_view class_name) {
  if (generation == Generation::kTfjs) return tfjs::has_layer(class_name);
  const keras::VersionProperties& versions = keras::definition_of(class_name).versions;
  return !versions.holds_python && versions.only_in.value_or(generation) == generation;
}

std::optional<LayerDescription> substitute_function(keras::Call& call) {
  const std::string function = function_of(*call.layer);
  std::vector<keras::Nested<keras::Source>> operands = call.arguments;
  if (!call.keywords["y"].is_none()) operands.push_back(call.keywords["y"]);
  if (!is_among(function, "add multiply subtract truediv true_divide") || operands.size() != 2)
    return std::nullopt;
  const bool is_sum = function == "add" || function == "subtract";
  const bool commutes = function == "add" || function == "multiply";
  if (operands[0].leaf && operands[1].leaf && (commutes || is_sum)) {
    call = {call.layer, {{.items = operands}}};
    if (!is_sum) return new_layer::multiply();
    return commutes ? new_layer::add() : new_layer::subtract();
  }
  if (commutes && !operands[0].leaf) std::swap(operands[0], operands[1]);
  if (!operands[0].leaf || !operands[1].constant.is_number()) return std::nullopt;
  const double number = operands[1].constant.as_number();
  call = {call.layer, {operands[0]}};
  return is_sum ? new_layer::rescaling(1.0, commutes ? number : -number)
                : new_layer::rescaling(commutes ? number : 1 / number);
}

}  // namespace trueshape::converting
