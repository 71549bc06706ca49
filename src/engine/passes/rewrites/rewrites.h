// Rules for rewrite() that turn core ops into other core ops, which fuse or run better.
#pragma once

#include <optional>

#include "core/ir/node.h"

namespace trueshape::passes {

// float16 and bfloat16 arithmetic is done in float32 and rounded after each op, as on TensorFlow's
// CPU.
std::optional<Values> widen_half_floats(Node& node);

// Moves a transpose past the node that reads it, until it meets another and they merge. That
// removes all transposes from a channels-first model except the first and the last.
std::optional<Values> sink_transpose(Node& node);

// Rewrites a float32 Normalize as reductions and arithmetic.
std::optional<Values> decompose_normalization(Node& node);

// Folds padding into windows, drops needless data movement, and splits ops that no single kernel
// can compute.
std::optional<Values> simplify(Node& node);

}  // namespace trueshape::passes
