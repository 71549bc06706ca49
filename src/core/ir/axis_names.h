#pragma once

#include <string_view>

#include "trueshape/tensor.h"

namespace trueshape {

// Returns the usual name for this axis of an input, such as "batch", "h" or "steps". Free sizes in
// `shape` are -1.
std::string_view conventional_name(const Extents& shape, int axis);

}  // namespace trueshape
