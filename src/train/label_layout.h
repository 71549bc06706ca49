// Labels for an output whose first axis is not the batch. That is common in recurrent graphs:
// [steps, batch, n], [batch*steps, n], [steps*batch, n].
//
// Datasets keep such labels with their samples first, [samples, steps, n], so that they are cut and
// shuffled like any others. The step puts each batch of them in the output's order.
#pragma once

#include "check/bound_model.h"

namespace trueshape::train {

struct LabelLayout {
  enum class Order : uint8_t { kBatchAlone, kBatchThenSteps, kStepsThenBatch };

  int axis = 0;  // the output's axis that holds the samples
  Order order = Order::kBatchAlone;
  // How many positions each sample takes up on that axis. Empty if that number is not fixed.
  std::optional<int64_t> steps = 1;
};

// One layout for each output. It is empty if the output starts with the batch, or has no single
// axis that holds the batch.
using LabelLayouts = std::vector<std::optional<LabelLayout>>;
LabelLayouts find_label_layouts(const checking::BoundModel& bound_model);

// Rearranges the labels of `samples` samples so that the samples come first. The labels may be in
// the output's own shape or have their samples first already. An ambiguous shape is taken for the
// output's own. Returns null if the shape is neither.
Tensor with_samples_first(const Tensor& labels, const LabelLayout& layout, int64_t samples);

// Reshapes labels that have their samples first, so that no batch of them can be mistaken for
// labels in the output's own shape.
Tensor mark_samples_first(const Tensor& labels, const LabelLayout& layout);

// Rearranges a batch of labels that have their samples first into the order of `output`. It also
// takes sample weights, which may have just one number for each sample.
Value in_order_of(Value output, Value labels, const LabelLayout& layout);

}  // namespace trueshape::train
