#pragma once

#include "check/question.h"

namespace trueshape::diagnose {

// How to free the batch size of this input, if the graph holds that size in constants and is sound
// without it. Otherwise empty.
std::vector<Suggestion> advise_rebatching(const Question& question, size_t input);

}  // namespace trueshape::diagnose
