// What is suspect in a node that runs.
#pragma once

#include "tensorflow/node_call.h"

namespace trueshape::tensorflow {

// Notes `stale-shape` and `training-mode`.
void warn_about(const NodeCall& call, const Operands& outputs);

// One cause usually shows in many nodes. Keeps the first finding of each such kind, with a count.
void merge_repeated_faults(Graph& graph);

}  // namespace trueshape::tensorflow
