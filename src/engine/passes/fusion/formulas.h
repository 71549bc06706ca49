#pragma once

#include <span>

#include "engine/cpu/formula.h"
#include "engine/passes/matching.h"

namespace trueshape::compiler {

// Whether a formula can do what the node does. Its values must be float32 or bool.
bool fits_in_formula(const Node& node);

// Between bool and float32, which formulas take truth as.
Value converted(Value value, DType to);

struct CompiledFormula {
  kernels::Formula formula;
  std::vector<Use> inputs;
};

// The formula for the last of `nodes`, which are in the order that they run. If there is a `first`,
// that is its first input.
CompiledFormula compile_formula(std::span<Node* const> nodes, Use first = {});

}  // namespace trueshape::compiler
