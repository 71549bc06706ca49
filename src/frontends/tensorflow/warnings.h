// Warnings about nodes that can run but look wrong.
#pragma once

#include "frontends/tensorflow/node_call.h"

namespace trueshape::tensorflow {

// Notes `stale-shape` and `training-mode`.
void warn_about(const NodeCall& call, const Operands& outputs);

// One cause usually affects many nodes. This keeps the first finding of each such kind, and adds a
// count of the others.
void merge_repeated_faults(Graph& graph);

// These detect the two forms of batch normalisation in training mode. is_batch_mean() matches the
// node that gives the batch mean in a layer's `tf.nn.moments`. The next node of that name gives the
// variance.
bool is_fused_training_norm(const NodeDef& node);
bool is_batch_mean(const NodeDef& node);

}  // namespace trueshape::tensorflow
