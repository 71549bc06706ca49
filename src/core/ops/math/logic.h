// Comparing, and choosing by the result. Operands broadcast.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

struct Compare final : Op {
  enum class Test : uint8_t { kEqual, kNotEqual, kLess, kLessEqual };

  explicit Compare(Test test) : test(test) {}

  std::string_view name() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  std::optional<Elements> elements(const Node& node) const override;

  Test test;
};

// condition ? a : b
struct Select final : Op {
  std::string_view name() const override { return "Select"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;
};

Value compare(Compare::Test test, Value a, Value b);
Value select(Value condition, Value a, Value b);

inline Value equal(Value a, Value b) { return compare(Compare::Test::kEqual, a, b); }
inline Value not_equal(Value a, Value b) { return compare(Compare::Test::kNotEqual, a, b); }
inline Value less(Value a, Value b) { return compare(Compare::Test::kLess, a, b); }
inline Value less_equal(Value a, Value b) { return compare(Compare::Test::kLessEqual, a, b); }
inline Value greater(Value a, Value b) { return less(b, a); }
inline Value greater_equal(Value a, Value b) { return less_equal(b, a); }

// A plain number takes the dtype of the other operand.
Value equal(Value a, double b);
Value not_equal(Value a, double b);
Value less(Value a, double b);
Value less_equal(Value a, double b);
Value greater(Value a, double b);
Value greater_equal(Value a, double b);
Value select(Value condition, Value a, double b);
Value select(Value condition, double a, Value b);

}  // namespace trueshape::ops
