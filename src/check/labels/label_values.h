#pragma once

#include "train/dataset.h"

namespace trueshape::train {

// Statistics of a column of labels, gathered in one pass.
struct LabelValues {
  // Skips the labels that equal `ignored`.
  static LabelValues of(const Column& column, std::optional<double> ignored = {});

  // False if there are no finite labels to look at. The range below is then meaningless.
  bool are_known = false;
  double lowest = 0;
  double highest = 0;
  int64_t not_finite = 0;
  bool are_whole = true;
  // Whether each row has several numbers from 0 to 1 that add up to 1.
  bool are_one_hot = false;

  bool lie_within(double low, double high) const {
    return !are_known || (lowest >= low && highest <= high);
  }
};

}  // namespace trueshape::train
