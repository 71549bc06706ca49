#pragma once

#include <optional>

#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// Inside a function a tensor is called "node:argument:index", after one of the op's output
// arguments. This is the position among the node's outputs at which `argument` starts.
std::optional<int64_t> first_output_of(const NodeDef& node, std::string_view argument);

// The inverse: the name "argument:index" of the output at `position`, if the op has several output
// arguments.
std::optional<std::string> name_of_output(const NodeDef& node, int64_t position);

}  // namespace trueshape::tensorflow
