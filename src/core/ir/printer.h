// A graph as text, for people who work on the engine. docs/kernels.md explains the notation.
#pragma once

#include <string>

#include "core/ir/graph.h"

namespace trueshape {

// One line for each node, with its outputs' types, its op, operands and settings, and its origin.
std::string to_string(const Graph& graph);

// Prints the graph on stderr if the environment variable TRUESHAPE_PRINT_GRAPH is `all`, or lists
// `pass` among names that commas separate.
void print_graph_after(std::string_view pass, const Graph& graph);

}  // namespace trueshape
