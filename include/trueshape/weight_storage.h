// How the weights of a TensorFlow.js model are stored in its files.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "trueshape/dtype.h"

namespace trueshape {

struct Quantization {
  DType dtype = DType::kFloat16;  // or kUInt8, or kUInt16
  // Globs for the weights' names. If empty, it applies to all weights that no other entry names.
  std::vector<std::string> patterns;
};

struct WeightStorage {
  int64_t shard_bytes = int64_t{4} << 20;
  // Whether each layer of a layers model has files of its own.
  bool splits_by_layer = false;
  std::vector<Quantization> quantizations;
};

}  // namespace trueshape
