// The .keras format, which Keras 2 writes too.
#pragma once

#include <filesystem>

#include "keras/document.h"

namespace trueshape {

// `path` is a zip archive, or a folder with the same contents.
keras::Document read_keras_v3(const std::filesystem::path& path);

}  // namespace trueshape
