// Non-maximum suppression: keeping the best of the boxes that overlap. A box is two opposite
// corners, [y1, x1, y2, x2].
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// The thresholds are float scalars.
struct SuppressionLimits {
  Dim count;
  Value overlap;  // a box that overlaps a kept one by more than this is dropped
  Value score;    // a box must score more than this
};

// The best box comes first. Of boxes with equal scores, the lower index comes first.
struct SelectedBoxes {
  Value indices;  // int32
  Value scores;
};

// For boxes [n, 4] and scores [n]. With a positive `sigma`, overlaps lower a score instead.
SelectedBoxes suppress(Value boxes, Value scores, const SuppressionLimits& limits, Value sigma);
// The same for a matrix [n, n] that says how much each two boxes overlap.
SelectedBoxes suppress_by_overlaps(Value overlaps, Value scores, const SuppressionLimits& limits);

// Suppresses within each class of each image, and keeps the `total` best of all classes. Takes
// boxes [batch, n, 1 or classes, 4], scores [batch, n, classes] and the two thresholds. Gives
// boxes, scores and classes, padded to `total` with zeros, and the number of real boxes in each
// image.
struct SuppressByClass final : Op {
  SuppressByClass(const Dim& per_class, const Dim& total) : per_class(per_class), total(total) {}

  std::string_view name() const override { return "SuppressByClass"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Purity purity() const override { return purity_with({&per_class, 1}); }

  Dim per_class;
  Dim total;
};

Values suppress_by_class(Value boxes, Value scores, const SuppressionLimits& per_class,
                         const Dim& total);

}  // namespace trueshape::ops
