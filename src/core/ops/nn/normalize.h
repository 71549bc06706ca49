// Ops that rescale a tensor by statistics of itself.
#pragma once

#include "core/ops/array/movement.h"

namespace trueshape::ops {

// Along the last axis.
struct Softmax final : Op {
  explicit Softmax(bool logarithmic) : logarithmic(logarithmic) {}

  std::string_view name() const override { return logarithmic ? "LogSoftmax" : "Softmax"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;

  bool logarithmic;
};

// (x - mean) / sqrt(variance + epsilon) over some axes: the heart of layer, group and training-mode
// batch normalisation. It also outputs the mean and the biased variance, with those axes at size 1.
struct Normalize final : Op {
  Normalize(Axes axes, double epsilon) : axes(std::move(axes)), epsilon(epsilon) {}

  std::string_view name() const override { return "Normalize"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;

  Axes axes;  // ascending
  double epsilon;
};

// The gradient of the input of `forward`. It takes the gradient of the first output, that output
// itself, and the variance.
struct NormalizeGradient final : Op {
  explicit NormalizeGradient(Normalize forward) : forward(std::move(forward)) {}

  std::string_view name() const override { return "NormalizeGradient"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  Normalize forward;
};

Value softmax(Value x, int64_t axis = -1);
Value log_softmax(Value x, int64_t axis = -1);

struct Normalized {
  Value value;
  Value mean;
  Value variance;
};
Normalized normalize(Value x, const Axes& axes, double epsilon);

// Batch normalisation with given statistics, as x * a + b. All operands must already broadcast
// against `x`; `scale` and `offset` may be null.
Value batch_norm(Value x, Value mean, Value variance, Value scale, Value offset, double epsilon);

}  // namespace trueshape::ops
