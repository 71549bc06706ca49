#pragma once

#include "core/ir/graph.h"
#include "engine/cpu/workspace.h"

namespace trueshape::passes {

// Replaces groups of core ops, and single ones, by tuned ops. Weights are packed on `workspace`.
void fuse(Graph& graph, cpu::Workspace& workspace);

}  // namespace trueshape::passes
