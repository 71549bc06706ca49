// Convolution over any number of spatial axes, channels-last.
#pragma once

#include "core/ops/nn/window.h"

namespace trueshape::ops {

// [batch, spatial..., in] with a kernel [taps..., in / groups, out] gives [batch, spatial..., out].
struct Conv final : Op {
  Conv(Windows windows, int64_t groups) : windows(std::move(windows)), groups(groups) {}

  std::string_view name() const override { return "Conv"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  double flops(const Evaluation& call) const override;

  Windows windows;
  int64_t groups;
};

// The adjoint of `forward`, and so the gradient of its input. Takes a tensor shaped like the output
// of `forward` and the same kernel, and gives a tensor of `shape`.
struct ConvTranspose final : Op {
  ConvTranspose(Conv forward, Shape shape) : forward(std::move(forward)), shape(std::move(shape)) {}

  std::string_view name() const override { return "ConvTranspose"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  double flops(const Evaluation& call) const override;

  Conv forward;
  Shape shape;
};

// The gradient of the kernel of `forward`, from its input and the gradient of its output.
struct ConvKernelGradient final : Op {
  explicit ConvKernelGradient(Conv forward) : forward(std::move(forward)) {}

  std::string_view name() const override { return "ConvKernelGradient"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  double flops(const Evaluation& call) const override;

  Conv forward;
};

// These take the windows' sizes from the kernel.
Value conv(Value x, Value kernel, Windows windows, int64_t groups = 1);
// With TensorFlow's kernel, [taps..., in, multiplier].
Value depthwise_conv(Value x, Value kernel, Windows windows);
// `shape` is the result's; the kernel is [taps..., its channels / groups, the channels of x].
Value conv_transpose(Value x, Value kernel, Windows windows, Shape shape, int64_t groups = 1);

}  // namespace trueshape::ops
