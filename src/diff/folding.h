// Converters fold a batch norm into the convolution or the dense layer before it. That scales the
// kernel, so the two sides differ at that layer whether the layer or the norm was changed.
#pragma once

#include "check/samples/recording.h"

namespace trueshape::checking {

// Whether the op only scales or shifts one tensor by constants, and so can be folded.
bool is_foldable(const RecordedTensor& recorded);

// A layer on one side, and the norm after it that the other side does not have.
struct UnfoldedLayer {
  const RecordedTensor* layer = nullptr;
  const RecordedTensor* norm = nullptr;
};

// Nothing unless a norm follows `ours`, and none follows `theirs`.
std::optional<UnfoldedLayer> find_unfolded(const Recording& side, const RecordedTensor& ours,
                                           const Recording& other, const RecordedTensor& theirs);

struct FoldedComparison {
  // The tensor where the difference arises, and its counterpart on the other side.
  const RecordedTensor* ours = nullptr;
  const RecordedTensor* theirs = nullptr;
  std::string help;  // empty if no weight accounts for it
};

// Decides whether the difference comes from the layer or from its norm.
FoldedComparison compare_folded(const UnfoldedLayer& unfolded, const Recording& other,
                                const RecordedTensor& theirs, double tolerance);

}  // namespace trueshape::checking
