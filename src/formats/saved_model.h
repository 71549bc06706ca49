// A folder with `saved_model.pb` or `saved_model.pbtxt`, `variables/` and `assets/`.
#pragma once

#include <optional>

#include "tensorflow/document.h"

namespace trueshape {

// The file that holds the graphs, if `folder` has one.
std::optional<std::filesystem::path> find_saved_model(const std::filesystem::path& folder);

// `path` is the folder, or the file in it that holds the graphs.
tensorflow::Document read_saved_model(const std::filesystem::path& path);

}  // namespace trueshape
