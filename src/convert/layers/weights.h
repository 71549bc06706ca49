// Moving a model's weights to where another dialect looks for them.
#pragma once

#include "convert/layers/configuration.h"

namespace trueshape::converting {

// Maps a weight's index in the source's list to its index in the target's.
using WeightIndexMap = std::map<size_t, size_t>;

// Fills in the weights and the vocabularies of `target`, which must have its configuration. If
// `sources` is empty, `target` must list the same layers as `model`, the source's outermost model.
WeightIndexMap move_weights(const keras::Document& source, const Layer& model,
                            const LayerSources& sources, keras::Document& target);

}  // namespace trueshape::converting
