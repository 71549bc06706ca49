#pragma once

#include "core/ops/nn/window.h"

namespace trueshape::ops {

// The largest or the mean of each window, channels-last. Padding takes no part in either.
struct Pool final : Op {
  enum class Function : uint8_t { kMax, kAverage };

  Pool(Function function, Windows windows) : function(function), windows(std::move(windows)) {}

  std::string_view name() const override {
    return function == Function::kMax ? "MaxPool" : "AveragePool";
  }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;

  Function function;
  Windows windows;
};

// The gradient of the input of `forward`, from that input and the gradient of the output. If
// several elements of a window tie for the maximum, the first gets the whole gradient.
struct PoolGradient final : Op {
  explicit PoolGradient(Pool forward) : forward(std::move(forward)) {}

  std::string_view name() const override { return "PoolGradient"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  Pool forward;
};

Value pool(Pool::Function function, Value x, Windows windows);

}  // namespace trueshape::ops
