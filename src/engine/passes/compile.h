#pragma once

#include <functional>

#include "core/base/thread_pool.h"
#include "engine/passes/plan.h"

namespace trueshape {

// Folds, fuses and packs the program's graph, then plans it. The program must have no errors.
// `claim` may take nodes for another processor before any is tuned for this one.
Plan compile(Program program, ThreadPool& threads, const std::function<void(Graph&)>& claim = {});

// Plans the graph as it stands, so that every op runs its reference evaluation. Tests compare
// compile() with it.
Plan compile_reference(Program program);

}  // namespace trueshape
