// Writing a model's configuration in another dialect.
#pragma once

#include "convert/layers/masks.h"

namespace trueshape::converting {

// Maps a source model and the name of a layer in its translation to the source layer that supplies
// the weights.
using LayerSources = std::map<std::pair<const Layer*, std::string>, const Layer*>;

struct Configuration {
  Json model;
  LayerSources sources;
  // Changed copies of the source's layers, which `sources` may point to.
  std::deque<Layer> reworked;
  // Layers that the target does not have.
  std::vector<Finding> unsupported;
  // Whether it leaves out calls that no output needs, such as those that only add a loss.
  bool drops_calls = false;
};

// Rebuilds the configuration of `model`, the outermost model of `source`, from its layers and
// wiring, with the shapes and the outputs that `part` asks for.
Configuration write_configuration(const keras::Document& source, const Layer& model, Dialect target,
                                  const LowerOptions& part, const MaskEdits& masks);

}  // namespace trueshape::converting
