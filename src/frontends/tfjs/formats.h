#pragma once

#include "frontends/model_format.h"

namespace trueshape::tfjs {

ModelFormat layers_format();
ModelFormat graph_format();

// Looks only at the start of the file.
bool is_json_object(const Bytes& file);

}  // namespace trueshape::tfjs
