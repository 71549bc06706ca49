#include "diagnose/summary.h"

#include "diagnose/analysis.h"

namespace trueshape::diagnose {

Summary summarize(const Question& question) {
  Summary summary{analyse(question)};
  const Graph& graph = question.declared().graph();
  std::vector<LayerInfo> layers(graph.origins().size());
  for (const Variable& variable : graph.variables()) {
    const StoredTensor& weight = variable.initial;
    summary.weights.push_back(
        {{variable.key, weight.dtype(), report(to_shape(weight.extents()))}, variable.trainable});
    layers[variable.origin].parameters += weight.size();
    summary.parameters += weight.size();
    if (variable.trainable) summary.trainable_parameters += weight.size();
  }
  // The first origin is the model itself.
  for (size_t id = 1; id < layers.size(); ++id) {
    const Origin& origin = graph.origins()[id];
    LayerInfo& layer = layers[id];
    layer.name = origin.name;
    layer.op = origin.op;
    layer.depth = origin.parent == 0 ? 0 : layers[origin.parent].depth + 1;
    for (const Value output : origin.outputs) {
      if (output) layer.outputs.push_back(report(output.type().shape));
    }
  }
  summary.layers.assign(layers.begin() + 1, layers.end());
  return summary;
}

}  // namespace trueshape::diagnose
