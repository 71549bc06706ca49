// What the layers that work on images share.
#pragma once

#include "core/ops/image/resize.h"
#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

// From "interpolation" and "antialias".
ops::Resampling resampling_of(const LayerCall& call, std::string_view fallback);

// Applies `function`, which expects [batch, height, width, channels], to `x`, which has the layer's
// data format and may lack the batch axis.
Value on_images(const LayerCall& call, Value x, FunctionRef<Value(Value)> function);

// Resizes images, with all the settings of the Resizing layer.
Value resize_images(const LayerCall& call, Value images, const Dim& height, const Dim& width);

// The largest central crop of `images` that has the aspect ratio of `height` to `width`.
Value crop_to_aspect(Value images, const Dim& height, const Dim& width);

}  // namespace trueshape::keras
