// `X.meta` with its checkpoint, as TensorFlow 1's Saver writes them.
#pragma once

#include <optional>

#include "frontends/tensorflow/document.h"
#include "io/containers/folder.h"

namespace trueshape {

// The prefix that the folder's file `checkpoint` calls the latest.
std::optional<std::string> latest_checkpoint(const Folder& folder);

// The folder's only `X.meta`, or the one that its file `checkpoint` calls the latest.
std::optional<std::string> find_meta_graph(const Folder& folder);
// The `X.meta` that `name` stands for, if that is the prefix X or one of its checkpoint's files.
std::optional<std::string> find_meta_graph(const Folder& folder, const std::string& name);

tensorflow::Document read_meta_graph(const Folder& folder, const Bytes& file);

}  // namespace trueshape
