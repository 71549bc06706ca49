// One layer's configuration in another generation.
#pragma once

#include "convert/layers/dialect.h"

namespace trueshape::converting {

// Rewrites the settings for the target, and drops those that it lacks. Throws if a dropped setting
// is in use. The caller must translate any nested layers, and then call `substitutes_for`.
Json translate_settings(const Layer& layer, GenerationChange generation_change);

// Replaces Keras's `__tuple__` wrappers with plain lists.
Json without_tuples(const Json& json);

}  // namespace trueshape::converting
