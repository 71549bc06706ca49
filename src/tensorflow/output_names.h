#pragma once

#include <optional>

#include "tensorflow/document.h"

namespace trueshape::tensorflow {

// Inside a function a tensor is called "node:argument:index", after one of the op's output
// arguments. This is the position among the node's outputs at which `argument` starts.
std::optional<int64_t> first_output_of(const NodeDef& node, std::string_view argument);

}  // namespace trueshape::tensorflow
