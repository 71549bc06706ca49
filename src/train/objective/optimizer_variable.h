#pragma once

#include "core/ir/graph.h"
#include "train/objective/optimizer.h"

namespace trueshape::keras {

// One of an optimizer's variables, with what it held before this step.
struct OptimizerVariable {
  VariableId id = 0;
  Value old;
};

// Adds the variable. It starts with its value in `resumed`, or else is filled with `initial`.
OptimizerVariable add_optimizer_variable(Graph& graph, const OptimizerState& resumed,
                                         std::string key, DType dtype, const Extents& extents,
                                         double initial);

}  // namespace trueshape::keras
