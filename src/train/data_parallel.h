// Exchanges gradients and divides up random numbers when several ranks share each batch.
#pragma once

#include "train/ranks/rank_ops.h"

namespace trueshape::train {

// Sums each gradient over all ranks; null gradients stay null. `gradients` are in the order of the
// forward pass. Each is sent as soon as its bucket is complete, while the backward pass goes on.
Values sum_gradients(Graph& graph, Values gradients, const ops::BatchShard& share);

bool comes_from_other_ranks(const Op& op);

// Gives each sample the random numbers that a single process would draw for it.
void share_random_numbers(Graph& graph, const ops::BatchShard& share);

}  // namespace trueshape::train
