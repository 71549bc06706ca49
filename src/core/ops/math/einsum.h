// Einstein summation, as a composition of core ops.
#pragma once

#include <string_view>

#include "core/ir/value.h"

namespace trueshape::ops {

// As tf.einsum: axes with one label must have one size, and those of an ellipsis broadcast.
// Operands are multiplied from left to right, with at most one MatMul for each pair.
Value einsum(std::string_view equation, const Values& operands);

}  // namespace trueshape::ops
