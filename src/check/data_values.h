#pragma once

#include "check/question.h"

namespace trueshape::diagnose {

// Ids that lie outside the table that they index, and numbers that are not finite. `program` has
// been lowered at the shapes of `data`.
std::vector<Finding> find_bad_values(const Program& program, std::span<const Fed> data);

}  // namespace trueshape::diagnose
