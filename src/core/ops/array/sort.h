#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// The indices of the `count` largest or smallest elements along the last axis, best first, as
// int32. Equal elements keep their order, and NaN counts as larger than any number.
struct ArgSort final : Op {
  ArgSort(bool descending, const Dim& count) : descending(descending), count(count) {}

  std::string_view name() const override { return "ArgSort"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  bool descending;
  Dim count;
};

struct Sorted {
  Value values;
  Value indices;
};

// Both work along the last axis.
Sorted top_k(Value x, const Dim& count);
Sorted sort(Value x, bool descending = false);

}  // namespace trueshape::ops
