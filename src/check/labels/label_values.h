#pragma once

#include "train/dataset.h"

namespace trueshape::train {

// What one pass over some labels tells.
struct LabelValues {
  // Leaves out any that equal `ignored`.
  static LabelValues of(const Column& column, std::optional<double> ignored = {});

  // Nothing else is set without values.
  bool are_known = false;
  double lowest = 0;
  double highest = 0;
  int64_t not_finite = 0;
  bool are_whole = true;
  // Rows of several numbers from 0 to 1 that add up to 1.
  bool are_one_hot = false;

  bool lie_within(double low, double high) const {
    return !are_known || (lowest >= low && highest <= high);
  }
};

}  // namespace trueshape::train
