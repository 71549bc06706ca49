#pragma once

#include "engine/passes/plan.h"

namespace trueshape {

// Works out how long each slot lives. Those in the arena get their offsets, and the transient ones
// are marked for release after their last use.
void plan_memory(Plan& plan);

}  // namespace trueshape
