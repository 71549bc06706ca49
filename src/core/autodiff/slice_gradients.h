#pragma once

#include "core/ir/graph.h"

namespace trueshape::autodiff {

// The gradient of a slice is a block surrounded by zeros. If `a` and `b` are two such gradients
// with adjacent blocks, this returns their sum as a concatenation, which makes the gradient of a
// split cheap. Otherwise it returns null.
Value concat_slice_gradients(Value a, Value b);

}  // namespace trueshape::autodiff
