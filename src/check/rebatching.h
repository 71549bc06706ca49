#pragma once

#include "check/bound_model.h"

namespace trueshape::checking {

// How to free the batch size of this input, if the graph holds that size in constants and is sound
// without it. Otherwise empty.
std::vector<Suggestion> advise_rebatching(const BoundModel& bound_model, size_t input);

}  // namespace trueshape::checking
