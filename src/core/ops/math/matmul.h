#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// [..., m, k] x [..., k, n] -> [..., m, n]. The leading axes broadcast.
struct MatMul final : Op {
  MatMul(bool transpose_a, bool transpose_b) : transpose_a(transpose_a), transpose_b(transpose_b) {}

  std::string_view name() const override { return "MatMul"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  double flops(const Evaluation& call) const override;

  bool transpose_a;
  bool transpose_b;
};

Value matmul(Value a, Value b, bool transpose_a = false, bool transpose_b = false);

}  // namespace trueshape::ops
