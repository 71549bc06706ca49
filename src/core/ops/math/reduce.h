// Ops that reduce axes to one element.
#pragma once

#include "core/ops/array/movement.h"

namespace trueshape::ops {

// The reduced axes stay, with size 1.
struct Reduce final : Op {
  enum class Function : uint8_t { kSum, kMean, kProduct, kMin, kMax, kAll, kAny };

  Reduce(Function function, Axes axes) : function(function), axes(std::move(axes)) {}

  std::string_view name() const override;
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;

  Function function;
  Axes axes;  // ascending
};

// Undoes a broadcast from `shape`, when it is not known until run time which of its sizes are 1.
struct SumTo final : Op {
  explicit SumTo(Shape shape) : shape(std::move(shape)) {}

  std::string_view name() const override { return "SumTo"; }
  Types infer(Graph&, Inputs in) const override { return {{in[0].dtype(), shape}}; }
  void evaluate(Evaluation& call) const override;

  Shape shape;
};

// The first index of the largest or the smallest element along an axis, as int64.
struct ArgExtreme final : Op {
  ArgExtreme(bool largest, int axis) : largest(largest), axis(axis) {}

  std::string_view name() const override { return largest ? "ArgMax" : "ArgMin"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  bool largest;
  int axis;
};

// Axes may repeat. With no axes, nothing is reduced.
Value reduce(Reduce::Function function, Value x, const Axes& axes, bool keep_axes = false);

inline Value sum(Value x, const Axes& axes, bool keep_axes = false) {
  return reduce(Reduce::Function::kSum, x, axes, keep_axes);
}
inline Value mean(Value x, const Axes& axes, bool keep_axes = false) {
  return reduce(Reduce::Function::kMean, x, axes, keep_axes);
}
inline Axes all_axes(Value x) { return axis_range(0, x.rank()); }

// How many elements of `x` those axes hold, as a scalar of its dtype.
Value count_along(Value x, const Axes& axes);
// Sums over the axes along which `shape` was broadcast to that of `x`, and demands that it was.
Value sum_to(Value x, const Shape& shape);

Value argmax(Value x, int64_t axis);
Value argmin(Value x, int64_t axis);

}  // namespace trueshape::ops
