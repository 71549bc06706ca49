// Stand-ins for layers that another generation lacks or defines otherwise.
#pragma once

#include "convert/layers/dialect.h"

namespace trueshape::converting {

// The layers, one after another, that compute what `layer` does: nearly always one. There are
// several only for a layer without weights. `config` is the layer's own, translated.
std::vector<LayerDescription> substitutes_for(const Layer& layer, Json config,
                                              GenerationChange generation_change);

// The values for the weights of that substitute, in its order.
std::vector<StoredTensor> weights_for(const keras::Document& source, const Layer& layer,
                                      Generation target);

// Whether the generation has a class that one of the others has.
bool has_class(Generation generation, std::string_view class_name);

// For a call of a function rather than a layer, as `x + y` and `x * 2` make: the layer that does
// the same, whose arguments the call is given.
std::optional<LayerDescription> substitute_function(keras::Call& call);

}  // namespace trueshape::converting
