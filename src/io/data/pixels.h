// Turning and resizing images of shape [height, width, channels].
#pragma once

#include "trueshape/tensor.h"

namespace trueshape::data {

// Undoes one of EXIF's eight orientations.
Tensor turn_upright(const Tensor& pixels, int orientation);

// uint8 or uint16 to float32, as tf.image.resize does by default.
Tensor resize_bilinear(const Tensor& pixels, int64_t height, int64_t width);

// float32 to [channels, height, width].
Tensor to_channels_first(const Tensor& pixels);

}  // namespace trueshape::data
