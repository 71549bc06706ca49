// The bridge between sizes and tensors. Core ops take sizes as Dims, never as operands.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// A vector that holds the values of some sizes.
struct Sizes final : Op {
  Sizes(Shape sizes, DType dtype) : sizes(std::move(sizes)), dtype(dtype) {}

  std::string_view name() const override { return "Sizes"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  std::optional<Elements> elements(const Node& node) const override;
  Purity purity() const override { return purity_with(sizes); }

  Shape sizes;
  DType dtype;
};

// Passes integers on, and defines a symbol for each one that is not known as a size already.
struct ReadSizes final : Op {
  explicit ReadSizes(bool may_be_negative) : may_be_negative(may_be_negative) {}

  std::string_view name() const override { return "ReadSizes"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  std::optional<Elements> elements(const Node& node) const override;

  bool may_be_negative;
};

// 0, 1, ..., length - 1.
struct Iota final : Op {
  Iota(const Dim& length, DType dtype) : length(length), dtype(dtype) {}

  std::string_view name() const override { return "Iota"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  Dim length;
  DType dtype;
};

Value sizes(Graph& graph, Shape sizes, DType dtype = DType::kInt32);
Value size_scalar(Graph& graph, const Dim& size, DType dtype = DType::kInt32);
Value iota(Graph& graph, const Dim& length, DType dtype = DType::kInt32);

// The elements of a small integer tensor of any rank, as Dims. An element that depends on data
// becomes a symbol. read_sizes() refuses negative elements; read_integers(), for offsets, allows
// them.
Shape read_sizes(Value x);
Shape read_integers(Value x);

}  // namespace trueshape::ops
