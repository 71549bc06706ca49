#pragma once

#include "check/labels/label_check.h"

namespace trueshape::train {

// What is wrong although the shapes agree: labels outside the range of the loss, and a last
// activation that is not the one that the loss expects.
std::vector<Finding> find_label_value_errors(const LabelCheck& label_check);

}  // namespace trueshape::train
