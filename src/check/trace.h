#pragma once

#include "core/ir/graph.h"
#include "core/ir/program.h"

namespace trueshape::checking {

// The layers or nodes that change the shape on the path from an input to `value`. A long trace
// keeps only the first and the last few. Where paths join, it follows the operand that carries the
// sizes of `input_axes`, a mask as in Lineage.
std::vector<TraceStep> trace_to(Value value, uint32_t input_axes = ~0U);

// The paths to the operands of the layer or node at fault, followed by that layer or node.
std::vector<TraceStep> trace_to(const Graph& graph, const Fault& fault);

// The input axes that the sizes in a fault came from.
uint32_t input_axes_of(const Graph& graph, const Fault& fault);

// Adds the axis of the operand at which `fault` happens, and the axes of the model's inputs that
// the sizes in it come from, as far as those are known.
void add_axes(Finding& finding, const Program& program, const Fault& fault);

// Makes the layer with this name the finding's cause.
void blame_layer(Finding& finding, const Graph& graph, std::string_view name);

}  // namespace trueshape::checking
