// Labels for an output that does not start with the batch, as those of recurrent graphs often do
// not: [steps, batch, n], [batch*steps, n], [steps*batch, n].
//
// Datasets keep such labels with their samples first, [samples, steps, n], so that they are cut and
// shuffled like any others. The step puts each batch of them in the output's order.
#pragma once

#include "check/bound_model.h"

namespace trueshape::train {

struct LabelLayout {
  enum class Order : uint8_t { kBatchAlone, kBatchThenSteps, kStepsThenBatch };

  int axis = 0;  // of the output, that has the samples
  Order order = Order::kBatchAlone;
  // How many places each sample has on that axis, unless that is free.
  std::optional<int64_t> steps = 1;
};

// For each output. Empty for those that start with the batch, or do not have it along one axis.
using LabelLayouts = std::vector<std::optional<LabelLayout>>;
LabelLayouts find_label_layouts(const checking::BoundModel& bound_model);

// Labels of `samples` samples, in the output's own shape or with their samples first, in the latter
// form. If a shape could be either, it is the output's own. Null if it is neither.
Tensor with_samples_first(const Tensor& labels, const LabelLayout& layout, int64_t samples);

// Labels that have their samples first, in a form that no batch of them can be mistaken in.
Tensor mark_samples_first(const Tensor& labels, const LabelLayout& layout);

// A batch of labels with their samples first, in the order of `output`. Weights may also have one
// number for each sample.
Value in_order_of(Value output, Value labels, const LabelLayout& layout);

}  // namespace trueshape::train
