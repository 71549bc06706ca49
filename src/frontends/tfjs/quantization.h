// Storing a TensorFlow.js weight in fewer bits.
#pragma once

#include <span>

#include "io/containers/json.h"
#include "trueshape/tensor.h"
#include "trueshape/weight_storage.h"

namespace trueshape {

struct Quantized {
  Tensor codes;
  Json description;  // the manifest's "quantization"
};

// Empty if none of `choices` applies to this name, or if the chosen type cannot hold these values.
std::optional<Quantized> quantize(std::string_view name, const Tensor& weight,
                                  std::span<const Quantization> choices);

// `*` stands for any text and `?` for any one character.
bool matches_glob(std::string_view text, std::string_view pattern);

}  // namespace trueshape
