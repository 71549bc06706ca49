// Sending samples through a model a few at a time.
#pragma once

#include "check/bound_model.h"

namespace trueshape {

using Batch = std::vector<checking::InputData>;

// Splits `data` into batches of `size` samples. Without a size, only a Keras model's data is split,
// as Keras would split it.
std::vector<Batch> split_into_batches(const Program& declared, const Batch& data,
                                      std::optional<int64_t> size);

// Concatenates the batches' `parts` of the output `name` into one tensor for all the samples.
Tensor join_batches(const std::string& name, std::span<const Tensor> parts,
                    std::span<const Batch> batches);

}  // namespace trueshape
