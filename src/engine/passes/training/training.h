// What the compiler does for backward passes and for weights that change.
#pragma once

#include <optional>

#include "engine/passes/tuned/tuned_op.h"

namespace trueshape::passes {

// Rules for rewrite(), in the order that they apply. The first folds padding into the backward
// passes of convolutions. The second turns those passes, and pointwise convolutions with changing
// weights, into ops that have faster kernels.
std::optional<Values> fold_gradient_padding(Node& node);
std::optional<Values> lower_to_faster_convolution(Node& node);

// Gives Normalize and its gradient tuned ops, where the statistics of the batch are needed.
void fuse_normalization(Graph& graph);

// Makes the gradient of an activation such as GELU or swish recompute its intermediate values. The
// forward pass then stays one formula, and stores only the activation's input and output.
void recompute_activations(Graph& graph);

// Tunes the gradients of convolution, pooling and resizing. Returns nothing if there is no kernel.
std::optional<TunedOp> tune_gradient(const Node& node);

// Tunes Gather, its gradient, and uniform random numbers.
std::optional<TunedOp> tune_gather_or_random(const Node& node);

// Makes each tuned op that computes a variable's next value write it into the variable's memory.
void update_in_place(Graph& graph);

}  // namespace trueshape::passes
