// One layer's configuration in another generation.
#pragma once

#include "convert/layers/dialect.h"

namespace trueshape::converting {

// Respells the settings, and drops those that the target lacks. It throws if one of those is in
// use. The caller deals with the layers that the configuration holds, and then calls
// `substitutes_for`.
Json translate_settings(const Layer& layer, GenerationChange generation_change);

// With lists for Keras's wrappers of tuples.
Json without_tuples(const Json& json);

}  // namespace trueshape::converting
