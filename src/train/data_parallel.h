// What a step needs besides its sums when several ranks share each batch.
#pragma once

#include "train/ranks/rank_ops.h"

namespace trueshape::train {

// The sums of all ranks' `gradients`, which are in the order of the forward pass; null ones stay
// so. Each sets off as soon as it is known, and travels while the backward pass goes on.
Values sum_gradients(Graph& graph, Values gradients, const ops::BatchShard& share);

bool comes_from_other_ranks(const Op& op);

// Gives each sample the random numbers that a single process would draw for it.
void share_random_numbers(Graph& graph, const ops::BatchShard& share);

}  // namespace trueshape::train
