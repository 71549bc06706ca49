// Regularisers, which add to the loss, and constraints, which act on a weight after each update.
#pragma once

#include "core/ir/value.h"
#include "io/containers/json.h"

namespace trueshape::keras {

// Returns the penalty as a scalar of the dtype of `x`.
Value penalty(const Json& regularizer, Value x);

Value constrain(const Json& constraint, Value weight);

}  // namespace trueshape::keras
