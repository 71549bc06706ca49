// Writing a Keras document's files into a folder that exists. StagedModel puts them in place. The
// configuration is written as it stands, so the result is of the document's own generation, and the
// weights must be keyed as the format has them.
#pragma once

#include <filesystem>

#include "frontends/keras/document.h"

namespace trueshape {

void write_keras_h5(const keras::Document& document, const std::filesystem::path& path);

// A zip archive, unless `path` ends in a slash.
void write_keras_v3(const keras::Document& document, const std::filesystem::path& path);

// These two write only the weights, as `save_weights` does: to a `.weights.h5` file, which has the
// optimizer's state too, and to Keras 2's older `.h5` file.
void write_weights_by_path(const keras::Document& document, const std::filesystem::path& path);
void write_weights_by_layer(const keras::Document& document, const std::filesystem::path& path);

}  // namespace trueshape
