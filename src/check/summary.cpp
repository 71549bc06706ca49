#include "check/summary.h"

#include "check/analysis.h"
#include "frontends/keras/lambda/lambda.h"
#include "frontends/keras/layer_definition.h"

namespace trueshape::checking {

namespace {

// A loop's body is lowered repeatedly until its shapes settle. This drops the entries of the
// earlier passes, which have no outputs.
std::vector<LayerInfo> without_trials(std::span<const LayerInfo> layers) {
  std::map<std::string_view, const LayerInfo*> last;
  for (const LayerInfo& layer : layers) last[layer.name] = &layer;
  std::vector<LayerInfo> kept;
  std::map<const LayerInfo*, size_t> positions;
  for (const LayerInfo& layer : layers) {
    if (layer.outputs.empty() && layer.parameters == 0 && last[layer.name] != &layer) continue;
    positions[&layer] = kept.size();
    kept.push_back(layer);
  }
  for (LayerInfo& layer : kept) {
    for (LayerInput& input : layer.inputs) {
      const LayerInfo* source = &layers[input.layer];
      input.layer = positions[positions.contains(source) ? source : last[source->name]];
    }
  }
  return kept;
}

// The expression of each Lambda, by the name of the layer around it and its own name. The
// outermost model's name is empty.
using Expressions = std::map<std::pair<std::string, std::string>, std::string>;

Expressions read_lambdas(const ModelFile& model, const Graph& graph) {
  Expressions expressions;
  const auto* document = model.as<keras::Document>();
  const auto is_lambda = [](const Origin& origin) {
    return keras::definition_of(origin.op).versions.holds_python;
  };
  if (!document || std::ranges::none_of(graph.origins(), is_lambda)) return expressions;
  const keras::Architecture architecture(*document);
  for (const keras::Layer* outer : layers_within(architecture.model())) {
    for (const auto& [role, layer] : outer->sublayers) {
      if (!definition_of(*layer).versions.holds_python) continue;
      expressions[{outer == &architecture.model() ? "" : outer->name, layer->name}] =
          keras::lambda::expression_of(layer->config);
    }
  }
  return expressions;
}

}  // namespace

Summary summarize(const BoundModel& bound_model) {
  Summary summary{analyse(bound_model)};
  const Graph& graph = bound_model.declared().graph();
  std::vector<LayerInfo> layers(graph.origins().size());
  for (const Variable& variable : graph.variables()) {
    const StoredTensor& weight = variable.initial;
    summary.weights.push_back(
        {{variable.key, weight.dtype(), reported(to_shape(weight.extents()))}, variable.trainable});
    layers[variable.origin].parameters += weight.size();
    summary.parameters += weight.size();
    if (variable.trainable) summary.trainable_parameters += weight.size();
  }
  Expressions expressions = read_lambdas(bound_model.model(), graph);
  // The first origin is the model itself.
  for (size_t id = 1; id < layers.size(); ++id) {
    const Origin& origin = graph.origins()[id];
    LayerInfo& layer = layers[id];
    layer.name = origin.name;
    layer.op = origin.op;
    if (!expressions.empty())
      layer.expression = expressions[{layers[origin.parent].name, layer.name}];
    layer.depth = origin.parent == 0 ? 0 : layers[origin.parent].depth + 1;
    for (const Value input : origin.inputs) {
      if (!input || input.node().origin == 0) continue;
      // Skip constants, except for sizes read from a tensor, whose source is worth showing.
      if (input.is_constant() && layers[input.node().origin].inputs.empty()) continue;
      layer.inputs.push_back({input.node().origin - 1, reported(input.type().shape)});
    }
    for (const Value output : origin.outputs) {
      if (output) layer.outputs.push_back(reported(output.type().shape));
    }
  }
  summary.layers = without_trials(std::span(layers).subspan(1));
  return summary;
}

}  // namespace trueshape::checking
