#pragma once

#include "train/objective/labelled_output.h"

namespace trueshape::keras {

// Connectionist temporal classification. Predictions are logits [batch, steps, classes], and labels
// [batch, length]. Class 0 is the blank, and pads the labels.
Scores ctc_loss(const LabelledOutput& pair, const Settings& config);

}  // namespace trueshape::keras
