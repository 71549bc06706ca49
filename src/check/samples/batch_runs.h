#pragma once

#include "check/question.h"

namespace trueshape::diagnose {

// Runs the same samples in a batch of `old_size` and in batches of `new_sizes`. The model must take
// them all, and give each sample the same outputs, unless its samples act on one another at the old
// size too. In `question`, `axes` are one free size. Finds nothing if the old size does not run.
std::optional<Finding> compare_batch_sizes(const Question& question,
                                           std::span<const InputAxis> axes, int64_t old_size,
                                           const Extents& new_sizes, std::optional<int> threads);

}  // namespace trueshape::diagnose
