// Reducing the rows of a tensor into numbered segments.
#pragma once

#include "core/ops/math/reduce.h"

namespace trueshape::ops {

// Data [n, ...] and ids [n] give [count, ...]. A row whose id is negative is left out, and an empty
// segment holds the neutral element: for kMin and kMax, the extreme finite value of the type.
struct Segment final : Op {
  Segment(Reduce::Function function, const Dim& count) : function(function), count(count) {}

  std::string_view name() const override { return "Segment"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;

  Reduce::Function function;  // kSum, kProduct, kMin or kMax
  Dim count;
};

// The ids may have any rank, and the shape of `data` starts with theirs.
Value segment(Reduce::Function function, Value data, Value ids, const Dim& count);

// For each row along the last axis of `x`, the sum of `weights` at each of the values 0 to
// `count - 1`. Larger values are left out, and a negative one is a finding. Weights broadcast.
Value bincount(Value x, Value weights, const Dim& count);

// Returns `indices` unchanged, after checking at run time that they all lie in [0, size).
Value checked_indices(Value indices, const Dim& size);

}  // namespace trueshape::ops
