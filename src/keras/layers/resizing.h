// What the layers that work on images share.
#pragma once

#include "keras/layer_call.h"
#include "ops/resize.h"

namespace trueshape::keras {

// From "interpolation" and "antialias".
ops::Resampling resampling_of(const LayerCall& call, std::string_view fallback);

// Applies `function`, which expects [batch, height, width, channels], to the layer's input, which
// may have its channels first and need have no batch.
Value on_images(const LayerCall& call, FunctionRef<Value(Value)> function);

// The largest part in the middle of `images` whose sides are as `height` is to `width`.
Value crop_to_aspect(Value images, int64_t height, int64_t width);

}  // namespace trueshape::keras
