#pragma once

#include "check/bound_model.h"

namespace trueshape::checking {

// Runs the same samples in a batch of `old_size` and in batches of `new_sizes`. Returns a finding
// if a new size fails or changes a sample's outputs, unless the samples already affect one another
// at the old size. In `bound_model`, `axes` must share one free size. Returns nothing if the old
// size does not run.
std::optional<Finding> compare_batch_sizes(const BoundModel& bound_model,
                                           std::span<const InputAxis> axes, int64_t old_size,
                                           const Extents& new_sizes, std::optional<int> threads);

}  // namespace trueshape::checking
