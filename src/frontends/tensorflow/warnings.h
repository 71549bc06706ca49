// What is suspect in a node that runs.
#pragma once

#include "frontends/tensorflow/node_call.h"

namespace trueshape::tensorflow {

// Notes `stale-shape` and `training-mode`.
void warn_about(const NodeCall& call, const Operands& outputs);

// One cause usually shows in many nodes. Keeps the first finding of each such kind, with a count.
void merge_repeated_faults(Graph& graph);

// The two forms of batch normalisation in training mode. The second is the node that gives the mean
// over the batch in a layer's `tf.nn.moments`; the next of the same name gives the variance.
bool is_fused_training_norm(const NodeDef& node);
bool is_batch_mean(const NodeDef& node);

}  // namespace trueshape::tensorflow
