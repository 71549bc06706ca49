// A GraphDef on its own, binary or text.
#pragma once

#include "tensorflow/document.h"

namespace trueshape {

tensorflow::Document read_frozen_graph(const Bytes& file);

}  // namespace trueshape
