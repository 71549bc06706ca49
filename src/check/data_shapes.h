#pragma once

#include "check/bound_model.h"

namespace trueshape::checking {

// A finding for each array whose shape differs from its input's, with a tested repair if any.
std::vector<Finding> find_shape_mismatches(const BoundModel& bound_model,
                                           std::span<const InputData> data);

}  // namespace trueshape::checking
