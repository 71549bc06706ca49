#pragma once

#include "check/bound_model.h"

namespace trueshape::checking {

// Suggests how to free the batch size of this input, if the graph hard-codes that size in constants
// and has no errors once they are rewritten. Otherwise the result is empty.
std::vector<Suggestion> advise_rebatching(const BoundModel& bound_model, size_t input);

}  // namespace trueshape::checking
