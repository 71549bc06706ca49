#pragma once

#include "io/containers/protobuf/schema.h"

namespace trueshape::tensorflow {

// SavedModel and every message that can occur inside one, under TensorFlow's names.
const protobuf::Schema& schema();

}  // namespace trueshape::tensorflow
