// Writing a model's configuration in another dialect.
#pragma once

#include "convert/layers/masks.h"

namespace trueshape::converting {

// By a model of the source and a name within its translation, the layer whose weights go there.
using LayerSources = std::map<std::pair<const Layer*, std::string>, const Layer*>;

struct Configuration {
  Json model;
  LayerSources sources;
  // Changed copies of the source's layers, which `sources` may point to.
  std::deque<Layer> reworked;
  // Layers that the target does not have.
  std::vector<Finding> unsupported;
};

// Writes `model`, the outermost of `source`, anew from its layers and wiring, with the shapes and
// the outputs that `part` asks for.
Configuration write_configuration(const keras::Document& source, const Layer& model,
                                  Generation target, const LowerOptions& part,
                                  const MaskEdits& masks);

}  // namespace trueshape::converting
