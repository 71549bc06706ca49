#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// The counterpart of Gather. Takes a table, indices, and updates shaped like Gather's result. Gives
// the table with the updates combined, in order, into the places that their indices name.
struct Scatter final : Op {
  enum class Function : uint8_t { kReplace, kAdd, kMultiply, kMin, kMax };

  Scatter(Function function, int axis, int batch_rank)
      : function(function), axis(axis), batch_rank(batch_rank) {}

  std::string_view name() const override { return "Scatter"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;

  Function function;
  int axis;
  int batch_rank;
};

Value scatter(Scatter::Function function, Value table, Value indices, Value updates,
              int64_t axis = 0, int batch_rank = 0);

}  // namespace trueshape::ops
