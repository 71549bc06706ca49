// Ops that take a slice of a tensor, replace a slice, or pad a tensor.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// On each axis, `size` elements from `begin`, `step` apart. Make one with region_of() or
// checked_region(), which see to it that it lies inside its tensor.
struct Region {
  Shape begin;
  Shape size;
  std::vector<int64_t> step;
};

// One axis of a Python slice: negative ends count from the back, and all are clamped.
struct Range {
  std::optional<Dim> begin;
  std::optional<Dim> end;
  int64_t step = 1;
};

// Axes without a range are taken whole.
Region region_of(const Shape& shape, const std::vector<Range>& ranges);
// Demands that the block lies within `x`.
Region checked_region(Value x, Shape begin, Shape size);

struct Slice final : Op {
  explicit Slice(Region region) : region(std::move(region)) {}

  std::string_view name() const override { return "Slice"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;
  Purity purity() const override { return purity_with(region.begin); }

  Region region;
};

// The first input, with the region replaced by the second.
struct UpdateSlice final : Op {
  explicit UpdateSlice(Region region) : region(std::move(region)) {}

  std::string_view name() const override { return "UpdateSlice"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;
  Purity purity() const override { return purity_with(region.begin); }

  Region region;
};

// Surrounds the first input with the second, a scalar.
struct Pad final : Op {
  Pad(Shape before, Shape after) : before(std::move(before)), after(std::move(after)) {}

  std::string_view name() const override { return "Pad"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  std::optional<Elements> elements(const Node& node) const override;
  Purity purity() const override { return purity_with(before); }

  Shape before;
  Shape after;
};

Value slice(Value x, Region region);
Value slice(Value x, int64_t axis, const Range& range);
// Takes `size` elements of one axis, from `begin` on. They must all lie within the axis.
Value narrow(Value x, int64_t axis, const Dim& begin, const Dim& size);
// x[..., index, ...], without that axis. A negative index counts from the back.
Value take(Value x, int64_t axis, const Dim& index);
Value reverse(Value x, int64_t axis);
// The sizes must add up to the axis.
Values split(Value x, int64_t axis, const Shape& sizes);
Values split_evenly(Value x, int64_t axis, int64_t count);

Value update_slice(Value x, Region region, Value update);

// Pads with zeros, unless there is a `filler`.
Value pad(Value x, Shape before, Shape after, Value filler = {});
// Pads `x` with its own mirror image, which includes the edge only if `repeats_edge`.
Value mirror_pad(Value x, const Shape& before, const Shape& after, bool repeats_edge);

}  // namespace trueshape::ops
