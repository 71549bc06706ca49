#pragma once

#include "diagnose/question.h"

namespace trueshape::diagnose {

// Made-up data that the model accepts, the same every time: a batch of one, free sizes as near to
// `free_size` as the model allows, floats in [0, 1), and ids that any table has.
std::vector<Fed> sample_data(const Question& question, int64_t free_size);

}  // namespace trueshape::diagnose
