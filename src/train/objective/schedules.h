#pragma once

#include "core/ir/value.h"
#include "io/containers/json.h"

namespace trueshape::keras {

// The learning rate that `schedule` gives after `step` steps, which is a float scalar.
Value scheduled_rate(const Json& schedule, Value step);

}  // namespace trueshape::keras
