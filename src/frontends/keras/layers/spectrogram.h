#pragma once

#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

struct Spectrum {
  Value real;
  Value imaginary;
};

// keras.ops.stft: [..., samples] to [..., frames, frequencies], by the settings "fft_length",
// "sequence_length", "sequence_stride" and "window".
Spectrum spectrum_of(const LayerCall& call, Value x, bool centred);

}  // namespace trueshape::keras
