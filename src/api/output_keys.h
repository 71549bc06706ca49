#pragma once

#include "trueshape/model.h"

namespace trueshape {

// The names under which `predict` of TensorFlow.js would return the outputs, if it would.
std::vector<std::string> structured_output_keys(const Model& model, const Options& options);

}  // namespace trueshape
