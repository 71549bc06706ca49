// The ops behind list.h, which is what expansions use.
#pragma once

#include "core/ops/control/list.h"

namespace trueshape::ops {

// Lists are never folded: a constant list would have to be copied before each change.
struct ListOp : Op {
  Types infer(Graph&, Inputs) const override { return {{DType::kList, Shape()}}; }
  Purity purity() const override { return Purity::kVolatile; }
  Storage storage() const override { return Storage::kProvided; }
};

// (length) or (length, list)
struct ResizeList final : ListOp {
  std::string_view name() const override { return "ResizeList"; }
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
};

// (x) gives the rows of x, and (x, lengths) gives runs of rows. The items share the elements of x.
struct SplitToList final : ListOp {
  std::string_view name() const override { return "SplitToList"; }
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
};

// (list, index, tensor) or (list, indices, list of as many)
struct SetItems final : ListOp {
  explicit SetItems(bool grows) : grows(grows) {}

  std::string_view name() const override { return "SetItems"; }
  std::string settings() const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;

  bool grows;
};

// (list, indices)
struct GatherItems final : ListOp {
  std::string_view name() const override { return "GatherItems"; }
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
};

struct ListLength final : ListOp {
  std::string_view name() const override { return "ListLength"; }
  Types infer(Graph&, Inputs) const override { return {{DType::kInt32, Shape()}}; }
  void evaluate(Evaluation& call) const override;
};

// An op that makes a tensor of a list's items.
struct ReadItems : ListOp {
  ReadItems(DType dtype, PartialShape item) : dtype(dtype), item(std::move(item)) {}

  // The shape of an item, with a new symbol for each unknown size.
  Shape item_shape(Graph& graph) const;
  // The extents that items must have. What is not known is taken from `model`, if there is one.
  Extents item_extents(const Evaluation& call, const Tensor* model) const;

  DType dtype;
  PartialShape item;
};

// (list, index)
struct GetItem final : ReadItems {
  using ReadItems::ReadItems;

  std::string_view name() const override { return "GetItem"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
};

struct StackItems final : ReadItems {
  StackItems(DType dtype, PartialShape item, const std::optional<Dim>& length)
      : ReadItems(dtype, std::move(item)), length(length) {}

  std::string_view name() const override { return "StackItems"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;

  std::optional<Dim> length;
};

struct ConcatItems final : ReadItems {
  ConcatItems(DType dtype, PartialShape item, const std::optional<Dim>& length)
      : ReadItems(dtype, std::move(item)), length(length) {}

  std::string_view name() const override { return "ConcatItems"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;

  std::optional<Dim> length;
};

}  // namespace trueshape::ops
