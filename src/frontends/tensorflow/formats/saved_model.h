// A folder with `saved_model.pb` or `saved_model.pbtxt`, `variables/` and `assets/`.
#pragma once

#include "frontends/tensorflow/document.h"
#include "io/containers/folder.h"

namespace trueshape {

// `file` holds the graphs, and lies in `folder`.
tensorflow::Document read_saved_model(const Folder& folder, const Bytes& file);

}  // namespace trueshape
