// Changing a graph in place. Only Graph::main()'s results follow the changes; the values that
// origins and ports hold go on describing the graph as it was lowered.
#pragma once

#include "core/ir/graph.h"

namespace trueshape {

// Offers every node in turn, its inputs already rewritten. `rule` declines by returning nothing,
// or adds nodes and returns the values that replace the node's outputs. The new nodes take the
// old one's place and origin, and are not offered again. Returns whether anything changed.
bool rewrite(Graph& graph, FunctionRef<std::optional<Values>(Node&)> rule);

// Drops the nodes that no result, effect or size depends on. That includes those which only
// serve to compute a constant: Value::constant() still reaches them.
void remove_dead_nodes(Graph& graph);

// Visits the nodes of `block` and of the blocks inside it, in order.
void for_each_node(const Block& block, FunctionRef<void(Node&)> visit);

}  // namespace trueshape
