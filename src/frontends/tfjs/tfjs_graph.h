// A TensorFlow.js graph model: a GraphDef in JSON, whose constants lie in weight files.
#pragma once

#include "frontends/tensorflow/document.h"
#include "io/containers/folder.h"
#include "trueshape/weight_storage.h"

namespace trueshape {

// `model` is the parsed content of the file `file_name`. The weight files are in `folder`.
tensorflow::Document read_tfjs_graph(const Folder& folder, const std::string& file_name,
                                     Json model);

// `path` is a folder, or a .json file beside which the weights go.
void write_tfjs_graph(const tensorflow::Document& document, const std::filesystem::path& path,
                      const WeightStorage& storage);

}  // namespace trueshape
