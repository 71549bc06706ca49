#pragma once

#include "train/batches.h"
#include "train/ranks/ranks.h"

namespace trueshape::train {

// Everything that affects the result of a training, for ranks to compare before they start. Ranks
// that differed would sum the gradients of different models, or deadlock.
std::vector<Ranks::Setting> rank_settings_of(const Task& task, Split training, Split validation,
                                             int64_t batch_size, const FitOptions& options);

}  // namespace trueshape::train
