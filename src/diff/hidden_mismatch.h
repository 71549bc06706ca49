// Two runs can diverge and then agree again, as when a sigmoid saturates or a ReLU gives zeros.
#pragma once

#include "diff/first_mismatch.h"

namespace trueshape::checking {

// For each tensor of one side, the index of the earliest equal tensor on the first side, if any.
using Equals = std::vector<std::optional<size_t>>;

// Finds an unmatched tensor on each side such that both have the same shape and lead to the same
// matched tensor. Tensors that a converter could have folded away or rearranged do not count.
std::optional<FirstMismatch> find_hidden_mismatch(const Recording& first, const Equals& of_first,
                                                  const Recording& second, const Equals& of_second,
                                                  double tolerance);

}  // namespace trueshape::checking
