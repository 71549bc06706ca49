// The beginning and the end of a command that mpirun may have started several times over.
#pragma once

#include "cli/console.h"

namespace trueshape::cli {

void join_ranks(Console& console);

// Returns this process's exit status. Rank 0's stands for all, since mpirun kills the rest as soon
// as one fails.
int leave_ranks(const Console& console, int status);

}  // namespace trueshape::cli
