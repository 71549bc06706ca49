#include "convert/layers/dialect.h"

namespace trueshape::rewriting {

std::string_view name_of(Generation generation) {
  if (generation == Generation::kTfjs) return "TensorFlow.js";
  return generation == Generation::kKeras2 ? "Keras 2" : "Keras 3";
}

Finding lack_of(const Layer& layer, std::string_view what, Generation target, Code code) {
  return {
      .code = code,
      .message = fmt::format("`{}` ({}): {} has no equal of {}", layer.name, layer.class_name,
                             name_of(target), what),
      .at = layer.name,
      .cause = layer.name,
      .help = fmt::format("a graph can hold it: convert --to {}",
                          target == Generation::kTfjs ? "tfjs_graph_model" : "saved_model"),
  };
}

}  // namespace trueshape::rewriting
