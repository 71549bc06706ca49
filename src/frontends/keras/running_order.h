#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// The calls that the outputs depend on, in the order that Keras 3 makes them. The order matters
// where a call affects later ones, as by erasing a mask or setting the training mode.
std::vector<size_t> running_order(const Wiring& wiring);

}  // namespace trueshape::keras
