// TensorFlow.js layers models, whether saved by TensorFlow.js or converted from Keras.
#pragma once

#include "frontends/keras/formats/part.h"
#include "io/containers/folder.h"

namespace trueshape {

// `model_json` is the parsed content of the file `file_name`, which may also be the output of
// Keras's `to_json`. The weight files are in `folder`.
keras::Document read_tfjs_layers(const Folder& folder, const std::string& file_name,
                                 Json model_json, Part part = Part::kWhole);

// `path` is the .json file, beside which the weights go. They must be keyed by name.
void write_tfjs_layers(const keras::Document& document, const std::filesystem::path& path,
                       const WeightStorage& storage = {});

}  // namespace trueshape
