// The layers models of TensorFlow.js, written by itself or converted from Keras.
#pragma once

#include <filesystem>

#include "keras/document.h"

namespace trueshape {

// `model_json` is what `json_path` holds. The weight files lie beside it.
keras::Document read_tfjs_layers(const std::filesystem::path& json_path, Json model_json);

}  // namespace trueshape
