// The families of plain ops. Each is one file, which adds its expansions to the table.
#pragma once

#include "tensorflow/op_table.h"

namespace trueshape::tensorflow {

void add_identity_ops(OpTable& table);

}  // namespace trueshape::tensorflow
