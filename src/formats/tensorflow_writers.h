// Writing a TensorFlow document, whole or not at all.
#pragma once

#include <filesystem>

#include "tensorflow/document.h"
#include "trueshape/weight_storage.h"

namespace trueshape {

// Writes the format that the document's packaging names. `path` is
//   for a SavedModel, a folder;
//   for a frozen graph, a file, which is text if its name ends in "txt";
//   for a meta graph, `X.meta`, the prefix X, or a folder that exists or ends in a slash;
//   for TensorFlow.js, a folder, or a .json file beside which the weights go.
void write_tensorflow(const tensorflow::Document& document, const std::filesystem::path& path,
                      const WeightStorage& storage = {});

}  // namespace trueshape
