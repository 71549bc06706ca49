#pragma once

#include "check/bound_model.h"

namespace trueshape::checking {

// Runs the same samples in a batch of `old_size` and in batches of `new_sizes`. The model must take
// them all, and give each sample the same outputs, unless its samples act on one another at the old
// size too. In `bound_model`, `axes` are one free size. Finds nothing if the old size does not run.
std::optional<Finding> compare_batch_sizes(const BoundModel& bound_model,
                                           std::span<const InputAxis> axes, int64_t old_size,
                                           const Extents& new_sizes, std::optional<int> threads);

}  // namespace trueshape::checking
