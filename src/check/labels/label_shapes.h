#pragma once

#include "check/labels/label_check.h"

namespace trueshape::train {

// Why the labels' shape is not the one that the loss wants. `fault` is what the loss said: an
// error, or a warning that it broadcasts.
Finding explain_label_shape(const LabelCheck& label_check, const Finding& fault);

}  // namespace trueshape::train
