#pragma once

#include "core/ir/graph.h"

namespace trueshape::autodiff {

// The gradient of a slice is a part placed among zeros. Where `a` and `b` are neighbouring parts,
// this gives their sum by joining them, so that the gradient of a split is one concatenation.
// Otherwise it gives null.
Value join_placed_parts(Value a, Value b);

}  // namespace trueshape::autodiff
