#pragma once

#include "base/thread_pool.h"
#include "compile/plan.h"

namespace trueshape {

// Folds, fuses and packs the program's graph, then plans it. The program must have no errors.
Plan compile(Program program, ThreadPool& threads);

// Plans the graph as it stands, so that every op runs its reference evaluation. Tests compare
// compile() with it.
Plan compile_reference(Program program);

}  // namespace trueshape
