#pragma once

#include "formats/model_file.h"

namespace trueshape {

// A Keras model from two files. Its format is that of the weights.
ModelFile read_model(const std::filesystem::path& architecture,
                     const std::filesystem::path& weights);

}  // namespace trueshape
