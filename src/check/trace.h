#pragma once

#include "core/ir/graph.h"

namespace trueshape::diagnose {

// The way from an input to `value`, in the user's layers or nodes: those that change its shape, or
// of many the first and the last few. Where ways join, it takes the one that carries the sizes of
// `input_axes`, a mask as in Lineage.
std::vector<TraceStep> trace_to(Value value, uint32_t input_axes = ~0U);

// The ways to the operands that a fault is about, and then the layer or node at fault.
std::vector<TraceStep> trace_to(const Graph& graph, const Fault& fault);

// The input axes that the sizes in a fault came from.
uint32_t input_axes_of(const Graph& graph, const Fault& fault);

}  // namespace trueshape::diagnose
