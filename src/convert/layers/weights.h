// Moving a model's weights to where another dialect looks for them.
#pragma once

#include "convert/layers/configuration.h"

namespace trueshape::converting {

// By a weight's place in the source's list, its place in the target's.
using WeightIndexMap = std::map<size_t, size_t>;

// Fills in the weights and the vocabularies of `target`, which has its configuration. With no
// `sources`, that has the same layers in the same order as `model`, the outermost of `source`.
WeightIndexMap move_weights(const keras::Document& source, const Layer& model,
                            const LayerSources& sources, keras::Document& target);

}  // namespace trueshape::converting
