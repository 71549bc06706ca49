// Keras's metrics. Each accumulates some sums batch by batch, and computes its result from them.
#pragma once

#include <functional>

#include "train/objective/labelled_output.h"

namespace trueshape::keras {

using Sums = std::span<const double>;

struct Measurement {
  // What one batch adds to the sums. The shape does not depend on the batch.
  Value sums;
  std::function<double(Sums)> result;
  bool lower_is_better = false;
  // Set only if the metric has a number for each class or threshold. `result` is then their mean.
  std::function<std::vector<double>(Sums)> each = {};
  // Whether `sums` is the figure of all the batches so far, which replaces the earlier one.
  bool is_running_figure = false;
};

// Makes a metric with a number for each class or threshold. As in Keras's logs, a list of one
// number is reported as just that number.
Measurement for_each_part(Value sums, const std::function<std::vector<double>(Sums)>& each);

bool is_known_metric(const Spec& spec);

Measurement measure(const Spec& spec, const LabelledOutput& pair);

// The mean of `values`, with weights that may be null.
Measurement weighted_mean(Value values, Value weights);

// What Keras calls the metric in a history.
std::string name_of_metric(const Spec& spec);

// Returns zero if the divisor is zero.
inline double ratio(double dividend, double divisor) {
  return divisor == 0 ? 0 : dividend / divisor;
}

}  // namespace trueshape::keras
