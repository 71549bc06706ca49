#pragma once

#include "train/dataset.h"
#include "trueshape/report.h"

namespace trueshape::train {

// Checks the batches of a stream. A check takes far longer than a small step, so it looks only at
// those that could fail where the earlier ones passed.
class BatchCheck {
 public:
  // The report is empty unless the batch has a new shape, or labels beyond those so far.
  Report check(const Task& task, const Dataset& batch, Pass pass, bool has_new_shape);

 private:
  // The lowest and the highest label of each output.
  using Range = std::vector<std::pair<double, double>>;

  // Of this batch and those that have passed. Empty if it holds what is not a finite number.
  std::optional<Range> range_with(const Dataset& batch) const;

  Range passed_;
};

}  // namespace trueshape::train
