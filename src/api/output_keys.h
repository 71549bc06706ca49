#pragma once

#include "trueshape/model.h"

namespace trueshape {

// The keys under which `predict` of TensorFlow.js would return the outputs, if it names them.
std::vector<std::string> structured_output_keys(const Model& model, const Options& options);

}  // namespace trueshape
