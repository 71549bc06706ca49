// Tuned forms of core ops that fuse with nothing. Each returns nothing where it has no kernel.
#pragma once

#include <optional>

#include "engine/passes/tuned/tuned_op.h"

namespace trueshape::passes {

// Transpose, Slice, Broadcast, Concat and Pad, of any four-byte dtype.
std::optional<TunedOp> tune_movement(const Node& node);

// Pool, Reduce, Softmax and Resize.
std::optional<TunedOp> tune_arithmetic(const Node& node);

std::optional<TunedOp> tune_cast(DType from, DType to);

}  // namespace trueshape::passes
