#pragma once

#include "engine/passes/plan.h"

namespace trueshape {

// Lays the program's graph out as slots and steps. Constants are computed here, and blocks become
// jumps.
void schedule(Plan& plan);

}  // namespace trueshape
