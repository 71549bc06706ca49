#pragma once

#include <functional>

#include "core/base/thread_pool.h"
#include "engine/passes/plan.h"

namespace trueshape {

// Folds, fuses and packs the program's graph, then plans it. The program must have no errors.
// `claim` may assign nodes to another device before the rest are fused for the CPU.
Plan compile(Program program, ThreadPool& threads, const std::function<void(Graph&)>& claim = {});

// Plans the graph as it stands, so that every op runs its reference evaluation. Tests compare
// compile() with it.
Plan compile_reference(Program program);

}  // namespace trueshape
