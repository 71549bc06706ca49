// Ops that fold axes into one element.
#pragma once

#include "ops/movement.h"

namespace trueshape::ops {

// The folded axes stay, with size 1.
struct Reduce final : Op {
  enum class Function : uint8_t { kSum, kMean, kProduct, kMin, kMax, kAll, kAny };

  Reduce(Function function, Axes axes) : function(function), axes(std::move(axes)) {}

  std::string_view name() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  std::optional<Elements> elements(const Node& node) const override;

  Function function;
  Axes axes;  // ascending
};

// The first index of the largest or the smallest element along an axis, as int64.
struct ArgExtreme final : Op {
  ArgExtreme(bool largest, int axis) : largest(largest), axis(axis) {}

  std::string_view name() const override { return largest ? "ArgMax" : "ArgMin"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  bool largest;
  int axis;
};

// Axes may repeat. With none, nothing is folded.
Value reduce(Reduce::Function function, Value x, const Axes& axes, bool keep_axes = false);

inline Value sum(Value x, const Axes& axes, bool keep_axes = false) {
  return reduce(Reduce::Function::kSum, x, axes, keep_axes);
}
inline Value mean(Value x, const Axes& axes, bool keep_axes = false) {
  return reduce(Reduce::Function::kMean, x, axes, keep_axes);
}
inline Axes all_axes(Value x) { return axis_range(0, x.rank()); }

Value argmax(Value x, int64_t axis);
Value argmin(Value x, int64_t axis);

}  // namespace trueshape::ops
