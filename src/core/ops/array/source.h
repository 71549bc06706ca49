// Ops without inputs: constants and random numbers.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

struct Constant final : Op {
  explicit Constant(StoredTensor tensor) : tensor(std::move(tensor)) {}

  std::string_view name() const override { return "Constant"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override { call.output() = tensor.read(); }
  Storage storage() const override { return Storage::kProvided; }

  StoredTensor tensor;
};

struct Random final : Op {
  enum class Distribution : uint8_t {
    kUniform,          // over [0, 1)
    kNormal,           // mean 0, deviation 1
    kTruncatedNormal,  // the same, drawn again beyond two deviations
  };

  Random(Distribution distribution, Type type)
      : distribution(distribution), type(std::move(type)) {}

  std::string_view name() const override { return "Random"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Purity purity() const override { return Purity::kVolatile; }

  Distribution distribution;
  Type type;
};

Value constant(Graph& graph, StoredTensor tensor);
Value constant(Graph& graph, Tensor tensor);
Value scalar(Graph& graph, DType dtype, double value);
// A scalar of the dtype of `like`.
Value scalar_like(Value like, double value);
// Zero, false or the empty string.
Value zero(Graph& graph, DType dtype);

Value random(Graph& graph, Random::Distribution distribution, DType dtype, Shape shape);

}  // namespace trueshape::ops
