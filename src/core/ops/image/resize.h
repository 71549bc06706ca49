#pragma once

#include "core/ir/graph.h"
#include "core/ops/image/resampling.h"

namespace trueshape::ops {

// [batch, h, w, channels] to [batch, height, width, channels], in the input's dtype.
struct Resize final : Op {
  Resize(Resampling resampling, const Dim& height, const Dim& width)
      : resampling(resampling), height(height), width(width) {}

  std::string_view name() const override { return "Resize"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;

  Resampling resampling;
  Dim height;
  Dim width;
};

// The gradient of the images of a resize, which had this height and width, from that of its result.
struct ResizeGradient final : Op {
  ResizeGradient(Resampling resampling, const Dim& height, const Dim& width)
      : resampling(resampling), height(height), width(width) {}

  std::string_view name() const override { return "ResizeGradient"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  Resampling resampling;
  Dim height;
  Dim width;
};

Value resize(Value images, const Dim& height, const Dim& width, Resampling resampling);

}  // namespace trueshape::ops
