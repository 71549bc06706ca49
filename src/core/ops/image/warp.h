// Sampling float32 images [batch, h, w, channels] at positions that depend on data.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// The size of a result, and how positions between pixels are sampled.
struct Sampling {
  Dim height;
  Dim width;
  bool takes_nearest = false;  // or else interpolates bilinearly
};

// Takes images, boxes [n, 4] in fractions of an image, and the int32 image [n] of each box.
struct CropBoxes final : Op {
  CropBoxes(const Sampling& sampling, float outside) : sampling(sampling), outside(outside) {}

  std::string_view name() const override { return "CropBoxes"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  Sampling sampling;
  float outside;  // the value of what lies beyond the image
};

// Takes images, projective transforms [1 or batch, 8] from the result's positions to the images',
// and the scalar for Border::kConstant.
struct Project final : Op {
  enum class Border : uint8_t { kConstant, kReflect, kWrap, kNearest };

  Project(const Sampling& sampling, Border border) : sampling(sampling), border(border) {}

  std::string_view name() const override { return "Project"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  Sampling sampling;
  Border border;
};

}  // namespace trueshape::ops
