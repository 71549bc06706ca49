// Ops that rearrange all of a tensor's elements. They serve every dtype.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// Axes as users give them: a negative one counts from the end.
using Axes = std::vector<int64_t>;

struct Reshape final : Op {
  explicit Reshape(Shape shape) : shape(std::move(shape)) {}

  std::string_view name() const override { return "Reshape"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation&) const override {}
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;
  Storage storage() const override { return Storage::kView; }

  Shape shape;
};

// Axis i of the result is axis order[i] of the input.
struct Transpose final : Op {
  explicit Transpose(Axes order) : order(std::move(order)) {}

  std::string_view name() const override { return "Transpose"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;

  Axes order;
};

struct Broadcast final : Op {
  explicit Broadcast(Shape shape) : shape(std::move(shape)) {}

  std::string_view name() const override { return "Broadcast"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;

  Shape shape;
};

struct Concat final : Op {
  explicit Concat(int axis) : axis(axis) {}

  std::string_view name() const override { return "Concat"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;

  int axis;
};

// The input itself, through which no gradient flows.
struct StopGradient final : Op {
  std::string_view name() const override { return "StopGradient"; }
  Types infer(Graph&, Inputs in) const override { return {in[0].type()}; }
  void evaluate(Evaluation&) const override {}
  Values gradient(Node&, Inputs) const override { return {Value()}; }
  std::optional<Elements> elements(const Node& node) const override;
  Storage storage() const override { return Storage::kView; }
};

// One size may be -1, and is then inferred from the number of elements.
Value reshape(Value x, Shape shape);
Value expand_dims(Value x, int64_t axis);
// Each of the axes must have size 1.
Value squeeze(Value x, const Axes& axes);

Value transpose(Value x, Axes order);
Value move_axis(Value x, int64_t from, int64_t to);
inline Value to_channels_last(Value x) { return move_axis(x, 1, -1); }
inline Value to_channels_first(Value x) { return move_axis(x, -1, 1); }

Value broadcast_to(Value x, Shape shape);
Value full(Graph& graph, DType dtype, Shape shape, double value);
Value zeros_like(Value x);
Value tile(Value x, const Shape& multiples);

Value concat(Values parts, int64_t axis);
Value stack(Values parts, int64_t axis);
Value stop_gradient(Value x);

// The axes in [0, rank), in their order. One that is out of range or repeated is a finding.
Axes resolve_axes(const Axes& axes, int rank);
// first, ..., last - 1.
Axes axis_range(int64_t first, int64_t last);

}  // namespace trueshape::ops
