// Keras's metrics. Each is some sums that grow batch by batch, and a function of those.
#pragma once

#include <functional>

#include "train/objective/labelled_output.h"

namespace trueshape::keras {

using Sums = std::span<const double>;

struct Measurement {
  // What one batch adds. Its shape does not depend on the batch.
  Value sums;
  std::function<double(Sums)> result;
  bool lower_is_better = false;
  // Only of a metric that has a number for each class or threshold. `result` is then their mean.
  std::function<std::vector<double>(Sums)> each = {};
};

// Such a metric. As in Keras's logs, a list of one number is just that number.
Measurement for_each_part(Value sums, const std::function<std::vector<double>(Sums)>& each);

bool is_known_metric(const Spec& spec);

Measurement measure(const Spec& spec, const LabelledOutput& pair);

// The mean of `values`, with weights that may be null.
Measurement weighted_mean(Value values, Value weights);

// What Keras calls the metric in a history.
std::string name_of_metric(const Spec& spec);

// Zero where the divisor is.
inline double ratio(double dividend, double divisor) {
  return divisor == 0 ? 0 : dividend / divisor;
}

}  // namespace trueshape::keras
