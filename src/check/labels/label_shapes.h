#pragma once

#include "check/labels/label_check.h"

namespace trueshape::train {

// Explains why the labels' shape does not fit the loss. `fault` is the loss's own finding: an
// error, or a warning that it broadcasts.
Finding explain_label_shape(const LabelCheck& label_check, const Finding& fault);

}  // namespace trueshape::train
