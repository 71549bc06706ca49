#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// Gathers along one axis of a table, as tf.gather does. The first `batch_rank` axes of the table
// and of the indices are paired.
struct Gather final : Op {
  Gather(int axis, int batch_rank) : axis(axis), batch_rank(batch_rank) {}

  std::string_view name() const override { return "Gather"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;

  int axis;
  int batch_rank;
};

// The gradient of the table of `forward`, from the gradient of its output and from its indices.
struct GatherGradient final : Op {
  GatherGradient(Gather forward, Shape table)
      : forward(std::move(forward)), table(std::move(table)) {}

  std::string_view name() const override { return "GatherGradient"; }
  std::string settings() const override;
  Types infer(Graph&, Inputs in) const override { return {{in[0].dtype(), table}}; }
  void evaluate(Evaluation& call) const override;

  Gather forward;
  Shape table;
};

Value gather(Value table, Value indices, int64_t axis = 0, int batch_rank = 0);

// Throws `index-range` unless 0 <= index < size.
void require_index(int64_t index, int64_t size);

}  // namespace trueshape::ops
