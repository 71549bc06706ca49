#pragma once

#include "core/ir/graph.h"
#include "core/ir/program.h"

namespace trueshape::checking {

// The way from an input to `value`, in the user's layers or nodes: those that change its shape, or
// of many the first and the last few. Where ways join, it takes the one that carries the sizes of
// `input_axes`, a mask as in Lineage.
std::vector<TraceStep> trace_to(Value value, uint32_t input_axes = ~0U);

// The ways to the operands that a fault is about, and then the layer or node at fault.
std::vector<TraceStep> trace_to(const Graph& graph, const Fault& fault);

// The input axes that the sizes in a fault came from.
uint32_t input_axes_of(const Graph& graph, const Fault& fault);

// Adds the axis of the operand at which `fault` happens, and the axes of the model's inputs that
// the sizes in it come from, as far as those are known.
void add_axes(Finding& finding, const Program& program, const Fault& fault);

// Makes the layer with this name the finding's cause.
void blame_layer(Finding& finding, const Graph& graph, std::string_view name);

}  // namespace trueshape::checking
