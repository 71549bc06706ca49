// Joins and leaves the ranks, for a command that mpirun may have started as several processes.
#pragma once

#include "cli/console.h"

namespace trueshape::cli {

void join_ranks(Console& console);

// Returns this process's exit status. Only rank 0 returns a failing status, since mpirun kills the
// other ranks as soon as one fails.
int leave_ranks(const Console& console, int status);

}  // namespace trueshape::cli
