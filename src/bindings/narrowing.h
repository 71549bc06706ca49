#pragma once

#include "trueshape/tensor.h"

namespace trueshape::bindings {

// In one of TensorFlow.js's four types. Throws std::range_error if none holds its values.
Tensor narrowed(const Tensor& tensor);

}  // namespace trueshape::bindings
