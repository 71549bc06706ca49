#pragma once

#include "check/labels/dispute.h"

namespace trueshape::train {

// What is wrong although the shapes agree: labels outside the range of the loss, and a last
// activation that is not the one that the loss expects.
std::vector<Finding> find_wrong_meanings(const Dispute& dispute);

}  // namespace trueshape::train
