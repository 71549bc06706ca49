#pragma once

#include "check/bound_model.h"

namespace trueshape::checking {

// Ids that lie outside the table that they index, and numbers that are not finite. `program` has
// been lowered at the shapes of `data`.
std::vector<Finding> find_bad_values(const Program& program, std::span<const InputData> data);

}  // namespace trueshape::checking
