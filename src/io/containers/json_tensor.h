#pragma once

#include "io/containers/json.h"
#include "trueshape/tensor.h"

namespace trueshape {

// Converts nested lists of equal lengths to a bool, int64, float64 or string tensor. A finding
// names `file`, and gives the place of the fault after `name`: "pixels[3][1]".
Tensor tensor_from_json(const Json& lists, const Bytes& file, std::string_view name);

}  // namespace trueshape
