#pragma once

#include <functional>

#include "core/base/thread_pool.h"
#include "core/ir/graph.h"

namespace trueshape {

// Replaces core ops by tuned ones, which are fused and hold their weights packed. What has no tuned
// form stays as it is. docs/kernels.md describes the passes.
void optimize(Graph& graph, ThreadPool& threads, const std::function<void(Graph&)>& claim = {});

}  // namespace trueshape
