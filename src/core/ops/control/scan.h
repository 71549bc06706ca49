// A loop over the first axis of some tensors, as recurrent layers make. Unlike a While, it has a
// known number of steps of one shape, so its memory is planned ahead and its gradient is a Scan.
#pragma once

#include "core/ops/control/control.h"

namespace trueshape::ops {

// The inputs are the initial states and then the sequences. The block's parameters are the states
// and then one step of each sequence. Its results are the next states and then one step of each
// stacked output. The op's outputs are the final states and then the stacked outputs.
struct Scan final : ControlFlow {
  Scan(Types types, const Dim& steps, size_t state_count, bool is_reversed)
      : ControlFlow(std::move(types)),
        steps(steps),
        state_count(state_count),
        is_reversed(is_reversed) {}

  std::string_view name() const override { return "Scan"; }
  std::string settings() const override;

  Dim steps;
  size_t state_count;
  // Whether the scan begins with the last step. The outputs are in the sequences' order either way.
  bool is_reversed;
};

// What goes into or comes out of a Scan, or of one of its steps.
struct Scanned {
  Values states;
  Values sequences;
};

// The states keep their types from step to step, and each sequence has `steps` steps.
Scanned scan(const Dim& steps, const Scanned& first, bool is_reversed,
             FunctionRef<Scanned(const Scanned&)> step);

// The same for a block that is already built.
Node& add_scan(Graph& graph, const Dim& steps, const Scanned& first, bool is_reversed, Block body);

// The types of one step of a sequence, and of a stack of steps.
Type step_type(Value sequence);
Type stack_type(Value step, const Dim& steps);

// fold_steps() merges the first two axes into one, and unfold_steps() splits that axis again.
Value fold_steps(Value x);
Value unfold_steps(Value x, const Dim& first, const Dim& second);

}  // namespace trueshape::ops
