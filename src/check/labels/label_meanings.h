#pragma once

#include "check/labels/label_check.h"

namespace trueshape::train {

// Finds faults that remain when the shapes agree: labels outside the range of the loss, and a last
// activation that the loss does not expect.
std::vector<Finding> find_label_value_errors(const LabelCheck& label_check);

}  // namespace trueshape::train
