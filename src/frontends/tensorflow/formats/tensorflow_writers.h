// Writing a TensorFlow document's files into a folder that exists. StagedModel puts them in place.
#pragma once

#include <filesystem>

#include "frontends/tensorflow/document.h"
#include "trueshape/weight_storage.h"

namespace trueshape {

// Writes the format that the document's packaging names. `path` is
//   for a SavedModel, a folder;
//   for a frozen graph, a file, which is text if its name ends in "txt";
//   for a meta graph, `X.meta`, or a folder with a slash at its end;
//   for TensorFlow.js, the .json file, beside which the weights go.
void write_tensorflow(const tensorflow::Document& document, const std::filesystem::path& path,
                      const WeightStorage& storage = {});

}  // namespace trueshape
