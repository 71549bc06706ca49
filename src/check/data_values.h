#pragma once

#include "check/bound_model.h"

namespace trueshape::checking {

// Finds ids that are out of range for the table that they index, and non-finite numbers. `program`
// must be lowered at the shapes of `data`.
std::vector<Finding> find_bad_values(const Program& program, std::span<const InputData> data);

}  // namespace trueshape::checking
