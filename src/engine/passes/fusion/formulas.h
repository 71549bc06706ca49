#pragma once

#include <span>

#include "engine/cpu/formula.h"
#include "engine/passes/matching.h"

namespace trueshape::passes {

// Whether a formula can do what the node does. Its values must be float32 or bool.
bool fits_in_formula(const Node& node);

// Casts between bool and float32, since formulas hold booleans as floats.
Value converted(Value value, DType to);

struct CompiledFormula {
  cpu::Formula formula;
  std::vector<Use> inputs;
};

// Compiles the formula for the last of `nodes`, which must be in the order that they run. If
// `first` is given, it becomes the formula's first input.
CompiledFormula compile_formula(std::span<Node* const> nodes, Use first = {});

}  // namespace trueshape::passes
