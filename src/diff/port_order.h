#pragma once

#include "check/bound_model.h"

namespace trueshape::checking {

// Programs give inputs to Keras and TensorFlow.js models, and take their outputs, by position. So
// two such models differ if they have the same names in another order.
std::vector<Finding> find_reordered_ports(const BoundModel& first, const BoundModel& second);

}  // namespace trueshape::checking
