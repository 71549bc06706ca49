#pragma once

#include "core/ir/graph.h"
#include "engine/cpu/workspace.h"

namespace trueshape::passes {

// Replaces each Scan that the recurrence kernel can run: those of simple, LSTM and GRU cells with
// any activations and masks, and their gradients. Constant weights are packed on `workspace`.
void fuse_recurrences(Graph& graph, cpu::Workspace& workspace);

}  // namespace trueshape::passes
