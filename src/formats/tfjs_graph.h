// A TensorFlow.js graph model: a GraphDef in JSON, whose constants lie in weight files.
#pragma once

#include "tensorflow/document.h"
#include "trueshape/weight_storage.h"

namespace trueshape {

// `model` is what the file at `json_path` holds.
tensorflow::Document read_tfjs_graph(const std::filesystem::path& json_path, Json model);

// `path` is a folder, or a .json file beside which the weights go.
void write_tfjs_graph(const tensorflow::Document& document, const std::filesystem::path& path,
                      const WeightStorage& storage);

}  // namespace trueshape
