// Structured control flow. The plan turns these ops into jumps, so they have no evaluation.
#pragma once

#include <functional>

#include "core/ir/graph.h"

namespace trueshape::ops {

// An op whose types follow from its blocks; the functions below work them out.
struct ControlFlow : Op {
  explicit ControlFlow(Types types) : types(std::move(types)) {}

  Types infer(Graph&, Inputs) const override { return types; }
  void evaluate(Evaluation&) const override {}
  Purity purity() const override { return Purity::kVolatile; }
  Storage storage() const override { return Storage::kProvided; }

  Types types;
};

// Runs the block that its input, an integer scalar, selects. An index out of range runs the last.
struct Branch final : ControlFlow {
  using ControlFlow::ControlFlow;
  std::string_view name() const override { return "Branch"; }
};

// Its inputs are the first values of the loop's variables, and its outputs the last. Block 0 has
// the variables as its parameters and a bool as its result. Block 1 uses those same parameters,
// and its results are their next values.
struct While final : ControlFlow {
  using ControlFlow::ControlFlow;
  std::string_view name() const override { return "While"; }
};

// If `index` is a constant, only the chosen branch is built, in place. A fault in a branch that may
// or may not run is a warning, and becomes an error when a run takes that branch.
Values branch(Value index, const std::vector<std::function<Values()>>& branches);
// `condition` is a bool with one element.
Values if_else(Value condition, std::function<Values()> if_true, std::function<Values()> if_false);

// `condition` and `body` are rebuilt until the variables' types stop changing. For a variable that
// the body passes on unchanged, they are given its initial value, with all that is known about it.
// Sizes that change from one iteration to the next become symbols.
Values while_loop(const Values& first, FunctionRef<Value(const Values&)> condition,
                  FunctionRef<Values(const Values&)> body);

}  // namespace trueshape::ops
