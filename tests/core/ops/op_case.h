// The one table of op cases. Each family adds its rows from a file of its own, and every test in
// op_test.cpp then covers them.
#pragma once

#include "support/graphs.h"

namespace trueshape {

// How to make one operand. Integers are drawn from [low, high).
struct OperandRecipe {
  Extents extents;
  DType dtype = DType::kFloat32;
  double low = -2;
  double high = 2;
  // A constant of the graph, as weights are, rather than an input.
  bool is_constant = false;
  // These elements, if there are any, instead of random ones.
  Tensor given;
};

inline OperandRecipe floats(Extents extents, double low = -2, double high = 2) {
  return {std::move(extents), DType::kFloat32, low, high};
}
inline OperandRecipe weights(Extents extents, double low = -1, double high = 1) {
  return {std::move(extents), DType::kFloat32, low, high, true};
}
inline OperandRecipe integers(Extents extents, double low, double high) {
  return {std::move(extents), DType::kInt32, low, high};
}
inline OperandRecipe given(const Tensor& tensor) {
  return {.extents = tensor.extents(), .dtype = tensor.dtype(), .given = tensor};
}

struct OpCase {
  std::string name;
  std::vector<OperandRecipe> operands;
  std::function<Value(Inputs)> build;
  // The result's shape, worked out without the rule that is being tested.
  Extents shape;
  // The result's elements, for a case that pins the reference down.
  std::vector<double> values;
  // Of tuned against reference, as a share of the largest value: some tens of float32 roundings.
  double tolerance = 1e-5;

  // One tensor for each operand.
  std::vector<Tensor> make_operands() const;
  // Those of `tensors` that are inputs.
  std::vector<Tensor> inputs_among(const std::vector<Tensor>& tensors) const;
  Program make_program(const std::vector<Tensor>& tensors, bool free_sizes = false) const;
};

std::vector<OpCase>& op_cases();

// Define one of these at namespace scope to add rows.
struct OpCases {
  explicit OpCases(std::vector<OpCase> cases);
};

}  // namespace trueshape
