#pragma once

#include "train/dataset.h"
#include "trueshape/report.h"

namespace trueshape::train {

// Checks the batches of a stream. A check takes far longer than a small step, so only batches that
// could fail where the earlier ones passed are checked.
class BatchCheck {
 public:
  // The report is empty unless the batch has a new shape, or labels outside the range seen so far.
  Report check(const Task& task, const Dataset& batch, Pass pass, bool has_new_shape);

 private:
  // The lowest and the highest label of each output.
  using Range = std::vector<std::pair<double, double>>;

  // The label range over `batch` and the batches that passed. Empty if a label is not finite.
  std::optional<Range> range_with(const Dataset& batch) const;

  Range passed_;
};

}  // namespace trueshape::train
