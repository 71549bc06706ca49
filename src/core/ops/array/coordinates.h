// Addressing elements by their coordinates, which lie along the last axis of an integer tensor.
#pragma once

#include "core/ops/array/scatter.h"

namespace trueshape::ops {

// [..., n] coordinates within n sizes to [...] row-major positions, as int64. A coordinate that is
// out of range is a finding.
struct FlatIndex final : Op {
  explicit FlatIndex(Shape sizes) : sizes(std::move(sizes)) {}

  std::string_view name() const override { return "FlatIndex"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Purity purity() const override { return purity_with(sizes); }

  Shape sizes;
};

// The coordinates of the elements that are not zero, in row-major order: int64 [count, rank].
struct Where final : Op {
  std::string_view name() const override { return "Where"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Storage storage() const override { return Storage::kProvided; }
};

Value flat_index(Value coordinates, Shape sizes);
// The inverse of flat_index, in the dtype of the positions.
Value unravel(Value positions, const Shape& sizes);
Value where(Value x);

// The coordinates address the table's first n axes, where n is the size of their own last axis.
Value gather_nd(Value table, Value coordinates);
Value scatter_nd(Scatter::Function function, Value table, Value coordinates, Value updates);

}  // namespace trueshape::ops
