// WAV files of 16-bit PCM, which is all that TensorFlow reads and writes.
#pragma once

#include "core/base/bytes.h"
#include "trueshape/tensor.h"

namespace trueshape {

struct Audio {
  Tensor samples;  // float32 [samples, channels], from -1 to 1
  int64_t rate = 0;
};

Audio decode_wav(const Bytes& file);
std::string encode_wav(const Audio& audio);

}  // namespace trueshape
