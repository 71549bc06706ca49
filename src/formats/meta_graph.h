// `X.meta` with its checkpoint, as TensorFlow 1's Saver writes them.
#pragma once

#include <optional>

#include "tensorflow/document.h"

namespace trueshape {

// The `X.meta` that `path` stands for: the prefix X, one of its checkpoint's files, or a folder,
// where the file `checkpoint` says which is the latest.
std::optional<std::filesystem::path> find_meta_graph(const std::filesystem::path& path);

tensorflow::Document read_meta_graph(const std::filesystem::path& meta_path);

}  // namespace trueshape
