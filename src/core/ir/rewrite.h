// Changing a graph in place. Only Graph::main()'s results follow the changes; the values that
// origins and ports hold go on describing the graph as it was lowered.
#pragma once

#include "core/ir/graph.h"

namespace trueshape {

// Calls `rule` on every node in order, after rewriting its inputs. The rule either returns nothing,
// or adds nodes and returns the values that replace the node's outputs. The new nodes take the old
// node's place and origin, and are not visited. Returns whether anything changed.
bool rewrite(Graph& graph, FunctionRef<std::optional<Values>(Node&)> rule);

// Drops the nodes that no result, effect or size depends on. That includes those which only
// serve to compute a constant: Value::constant() still reaches them.
void remove_dead_nodes(Graph& graph);

// Visits the nodes of `block` and of the blocks inside it, in order.
void for_each_node(const Block& block, FunctionRef<void(Node&)> visit);

}  // namespace trueshape
