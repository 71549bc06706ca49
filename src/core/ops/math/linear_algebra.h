// Solving and factoring square matrices, which lie along the last two axes.
#pragma once

#include "core/ir/value.h"

namespace trueshape::ops {

// The x for which `matrix` times x is `right`. Both have the same leading axes. A matrix that has
// no inverse is a finding.
Value solve(Value matrix, Value right);

struct Determinant {
  Value sign;
  Value log_of_magnitude;
};
Determinant determinant(Value matrix);

// The lower factor, from the lower triangle. It is NaN for a matrix that is not positive definite.
Value cholesky(Value matrix);

}  // namespace trueshape::ops
