#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// The running sum or product along an axis.
struct Cumulative final : Op {
  enum class Function : uint8_t { kSum, kProduct };
  struct Order {
    bool exclusive = false;  // each total leaves out its own element
    bool reversed = false;   // totals run from the end of the axis
  };

  Cumulative(Function function, int axis, Order order)
      : function(function), axis(axis), order(order) {}

  std::string_view name() const override {
    return function == Function::kSum ? "CumulativeSum" : "CumulativeProduct";
  }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;

  Function function;
  int axis;
  Order order;
};

Value cumulative(Cumulative::Function function, Value x, int64_t axis,
                 Cumulative::Order order = {});

inline Value cumsum(Value x, int64_t axis, Cumulative::Order order = {}) {
  return cumulative(Cumulative::Function::kSum, x, axis, order);
}

}  // namespace trueshape::ops
