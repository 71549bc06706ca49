#pragma once

#include "support/tuned.h"

namespace trueshape::ops {

// As expect_tuned, for a plan that also computes the gradient of each input. They are compared one
// by one, each against its own largest element, and no op may be left to the reference.
void expect_tuned_backward(const std::vector<Extents>& shapes, const std::string& steps,
                           const BuildOne& build);

}  // namespace trueshape::ops
