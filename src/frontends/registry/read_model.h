#pragma once

#include "frontends/model_file.h"

namespace trueshape {

// Recognises the format of a file or a folder by its content, and reads it.
ModelFile read_stored_model(const std::filesystem::path& path);
// The same, with any Python code that the user has handed over for it.
ModelFile read_model(const std::filesystem::path& path);
// A Keras model from two files. Its format is that of the weights.
ModelFile read_model(const std::filesystem::path& architecture,
                     const std::filesystem::path& weights);
// Only the weights of a Keras model, from a file of `save_weights` or from a whole model.
ModelFile read_weights(const std::filesystem::path& path);

}  // namespace trueshape
