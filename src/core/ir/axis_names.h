#pragma once

#include <string_view>

#include "trueshape/tensor.h"

namespace trueshape {

// What people would call this axis of an input, whose free sizes are -1: "batch", "h", "steps".
std::string_view conventional_name(const Extents& shape, int axis);

}  // namespace trueshape
