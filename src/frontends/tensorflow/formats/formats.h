#pragma once

#include "frontends/model_format.h"

namespace trueshape::tensorflow {

ModelFormat saved_model_format();
// A frozen graph is written as text if the file's name ends in "txt".
ModelFormat frozen_graph_format();
ModelFormat meta_graph_format();

}  // namespace trueshape::tensorflow
