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

}  // namespace trueshape
