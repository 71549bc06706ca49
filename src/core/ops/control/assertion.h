// Checks that a model makes of its own values.
#pragma once

#include <string>

#include "core/ir/graph.h"

namespace trueshape::ops {

// Takes a condition and data. Fails with the data as its message unless the condition is true.
struct Assert final : Op {
  explicit Assert(int64_t most_elements) : most_elements(most_elements) {}

  std::string_view name() const override { return "Assert"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Purity purity() const override { return Purity::kEffect; }

  int64_t most_elements;  // to show of each tensor; all if it is negative
};

// Fails if its input holds a NaN or an infinity.
struct AssertFinite final : Op {
  explicit AssertFinite(std::string message) : message(std::move(message)) {}

  std::string_view name() const override { return "AssertFinite"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Purity purity() const override { return Purity::kEffect; }

  std::string message;
};

// A constant condition is checked at once, while the graph is built.
void assert_that(Value condition, Values data, int64_t most_elements = 3);

}  // namespace trueshape::ops
