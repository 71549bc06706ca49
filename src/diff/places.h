#pragma once

#include "check/question.h"

namespace trueshape::diagnose {

// Programs give inputs to Keras and TensorFlow.js models, and take their outputs, by position. So
// two such models differ if they have the same names in another order.
std::vector<Finding> find_changed_places(const Question& first, const Question& second);

}  // namespace trueshape::diagnose
