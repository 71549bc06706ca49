// Whether a model will train on its samples.
#pragma once

#include "check/labels/repair.h"
#include "train/dataset.h"
#include "trueshape/report.h"

namespace trueshape::train {

// Checks the forward pass, the loss, the metrics and, for Pass::kTrain, the gradients and the
// update. A graph is checked at `batch_size` if given, since it may work only at that size.
Report check(const Task& task, const Dataset& dataset, Pass pass,
             std::optional<int64_t> batch_size = {});

}  // namespace trueshape::train
