// A TensorFlow.js graph model: a GraphDef in JSON, whose constants lie in weight files.
#pragma once

#include "tensorflow/document.h"

namespace trueshape {

// `model` is what the file at `json_path` holds.
tensorflow::Document read_tfjs_graph(const std::filesystem::path& json_path, Json model);

}  // namespace trueshape
