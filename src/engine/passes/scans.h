#pragma once

#include "core/ir/graph.h"

namespace trueshape {

// Turns each Scan into a While that fills its stacks in place. That breaks the rule that a value
// never changes, so nothing may rearrange the graph afterwards.
void lower_scans(Graph& graph);

}  // namespace trueshape
