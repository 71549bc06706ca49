// Where two runs stop agreeing.
#pragma once

#include "check/samples/recording.h"

namespace trueshape::checking {

struct FirstMismatch {
  // The first tensor on each side with no equal on the other side. It is null for a side whose
  // tensors are all accounted for.
  const RecordedTensor* first = nullptr;
  const RecordedTensor* second = nullptr;
};

struct RunComparison {
  int64_t tensors = 0;
  // The pairs of corresponding outputs.
  std::vector<std::pair<const RecordedTensor*, const RecordedTensor*>> outputs;
  bool outputs_agree = false;
  std::optional<FirstMismatch> mismatch;
  // False if the two intermediate tensors were paired only by their positions and shapes.
  bool is_mismatch_certain = true;
};

RunComparison compare(const Recording& first, const Recording& second, double tolerance);

}  // namespace trueshape::checking
