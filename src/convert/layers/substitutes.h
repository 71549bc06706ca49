// Stand-ins for layers that another generation lacks or defines otherwise.
#pragma once

#include "convert/layers/dialect.h"

namespace trueshape::converting {

// The sequence of layers that computes what `layer` does. It is nearly always one layer, and can be
// several only for a layer without weights. `config` is the layer's translated configuration.
std::vector<LayerDescription> substitutes_for(const Layer& layer, Json config,
                                              GenerationChange generation_change);

// The weight values for the substitute of `layer`, in the substitute's order.
std::vector<StoredTensor> weights_for(const keras::Document& source, const Layer& layer,
                                      Generation target);

// Whether `generation` has this class, which must exist in some generation.
bool has_class(Generation generation, std::string_view class_name);

// If `call` is a function such as `x + y` or `x * 2`, returns a layer that does the same, and
// rewrites the call's arguments for that layer.
std::optional<LayerDescription> substitute_function(keras::Call& call);

}  // namespace trueshape::converting
