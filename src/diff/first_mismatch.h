// Where two runs stop agreeing.
#pragma once

#include "check/samples/recording.h"

namespace trueshape::checking {

struct FirstMismatch {
  // The first tensor on each side that the other side does not have. Either is null if all of its
  // own side's tensors are accounted for.
  const RecordedTensor* first = nullptr;
  const RecordedTensor* second = nullptr;
};

struct RunComparison {
  int64_t tensors = 0;
  // The outputs that stand for each other.
  std::vector<std::pair<const RecordedTensor*, const RecordedTensor*>> outputs;
  bool outputs_agree = false;
  std::optional<FirstMismatch> mismatch;
  // False where only their places and shapes say that two inner tensors stand for each other.
  bool is_mismatch_certain = true;
};

RunComparison compare(const Recording& first, const Recording& second, double tolerance);

}  // namespace trueshape::checking
