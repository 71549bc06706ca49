#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// The calls that the outputs depend on, in the order that Keras 3 makes them. It matters where one
// call leaves something behind that the next one sees.
std::vector<size_t> running_order(const Wiring& wiring);

}  // namespace trueshape::keras
