// The layers models of TensorFlow.js, written by itself or converted from Keras.
#pragma once

#include "frontends/keras/formats/part.h"
#include "io/containers/folder.h"

namespace trueshape {

// `model_json` is what the file `file_name` holds, which may also be the text of Keras's `to_json`.
// The weight files lie in `folder`.
keras::Document read_tfjs_layers(const Folder& folder, const std::string& file_name,
                                 Json model_json, Part part = Part::kWhole);

// `path` is the .json file, beside which the weights go. They must be keyed by name.
void write_tfjs_layers(const keras::Document& document, const std::filesystem::path& path,
                       const WeightStorage& storage = {});

}  // namespace trueshape
