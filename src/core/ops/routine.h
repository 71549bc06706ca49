// A plain function of tensors as an op. It is for work that is never differentiated, fused or
// rewritten, such as handling text or computing the indices by which Gather then moves the data.
#pragma once

#include <functional>

#include "core/ir/graph.h"

namespace trueshape::ops {

using Tensors = std::vector<Tensor>;

// The function that adds a routine acts as its shape rule, making the demands and giving the types.
struct Routine final : Op {
  // Returns new tensors, never an input. Sizes that it needs arrive as inputs, by ops::sizes.
  using Body = std::function<Tensors(const Tensors&)>;

  Routine(std::string_view literal_name, Types types, Body body)
      : literal_name(literal_name), types(std::move(types)), body(std::move(body)) {}

  std::string_view name() const override { return literal_name; }
  Types infer(Graph&, Inputs) const override { return types; }
  void evaluate(Evaluation& call) const override;
  Storage storage() const override { return Storage::kProvided; }

  std::string_view literal_name;
  Types types;
  Body body;
};

// Read sizes off the results, not off `types`: with constant inputs they become numbers.
Values routine(std::string_view name, Values inputs, Types types, Routine::Body body);
Value routine(std::string_view name, Values inputs, DType dtype, Shape shape,
              std::function<Tensor(const Tensors&)> body);

using Indices = std::vector<int64_t>;

Tensor vector_of(const Indices& values, DType dtype = DType::kInt64);
Tensor vector_of(std::vector<std::string> values);

// Demands that routines share. `role` names the value in the message.
void require_type(Value x, DType dtype, std::string_view role);
// int32 or int64, of this rank.
void require_indices(Value x, int rank, std::string_view role);

}  // namespace trueshape::ops
