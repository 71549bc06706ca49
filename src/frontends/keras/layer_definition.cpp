#include "frontends/keras/layer_definition.h"

#include <unordered_map>

#include "frontends/keras/functions/function_table.h"
#include "frontends/keras/layers/families.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::keras {
namespace {

using DefinitionsByName = std::unordered_map<std::string_view, const LayerDefinition*>;

DefinitionsByName index_definitions() {
  DefinitionsByName index;
  for (const auto family : kLayerFamilies) {
    for (const LayerDefinition& definition : family()) {
      for (const std::string_view name : tensorflow::words_of(definition.names))
        index.emplace(name, &definition);
    }
  }
  return index;
}

const LayerDefinition& default_definition(std::string_view class_name) {
  static constexpr LayerDefinition kLayer;
  // By convention, a class whose name ends in "Cell" is called like a recurrent cell.
  static constexpr LayerDefinition kCell = {.call = {.later_parameters = "states"}};
  return class_name.ends_with("Cell") ? kCell : kLayer;
}

}  // namespace

SublayerSpecs activation_sublayers(const Layer& layer) {
  SublayerSpecs specs;
  for (const char* role : {"activation", "recurrent_activation"}) {
    const Json& activation = layer.config[role];
    if (activation["config"].is_object()) specs.push_back({role, activation});
  }
  return specs;
}

const LayerDefinition& definition_of(std::string_view class_name) {
  static const DefinitionsByName index = index_definitions();
  const auto found = index.find(class_name);
  return found == index.end() ? default_definition(class_name) : *found->second;
}

const LayerDefinition& definition_of(const Layer& layer) {
  static constexpr LayerDefinition kOperation = {.expand = expand_function};
  if (layer.kind == Layer::Kind::kOperation) return kOperation;
  if (layer.kind == Layer::Kind::kBuiltIn) return definition_of(layer.class_name);
  return default_definition(layer.class_name);
}

Result expand(const LayerDefinition& definition, const LayerCall& call) {
  const auto run = [&]<class Function>(Function function) -> Result {
    if constexpr (std::is_invocable_v<Function, const LayerCall&>) {
      return function(call);
    } else if constexpr (std::is_invocable_v<Function, const LayerCall&, int>) {
      const std::string& name = call.layer().class_name;
      return function(call, name.at(name.find_first_of("123")) - '0');
    } else {
      fail_for_lack_of_code(fmt::format(
          "Trueshape does not know the class {}, and the file does not say what it computes",
          call.layer().class_name));
    }
  };
  return std::visit(run, definition.expand);
}

}  // namespace trueshape::keras
