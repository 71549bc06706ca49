// Two runs can part and meet again, as where a sigmoid saturates or a ReLU gives only zeros.
#pragma once

#include "diff/first_mismatch.h"

namespace trueshape::checking {

// For each tensor of a side, the first of the first side's that it is equal to, if any.
using Equals = std::vector<std::optional<size_t>>;

// Two tensors of one shape, each without an equal, that lead to the same later tensor. Tensors that
// a converter could have folded away or rearranged do not count.
std::optional<FirstMismatch> find_hidden_mismatch(const Recording& first, const Equals& of_first,
                                                  const Recording& second, const Equals& of_second,
                                                  double tolerance);

}  // namespace trueshape::checking
