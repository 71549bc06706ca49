// Where two runs stop agreeing.
#pragma once

#include "check/samples/recording.h"

namespace trueshape::diagnose {

struct Parting {
  // The first tensor on each side that the other side does not have. Either is null if all of its
  // own side's tensors are accounted for.
  const Probe* first = nullptr;
  const Probe* second = nullptr;
};

struct Agreement {
  int64_t tensors = 0;
  // The outputs that stand for each other.
  std::vector<std::pair<const Probe*, const Probe*>> outputs;
  bool outputs_agree = false;
  std::optional<Parting> parting;
  // False where only their places and shapes say that two inner tensors stand for each other.
  bool is_parting_certain = true;
};

Agreement compare(const Recording& first, const Recording& second, double tolerance);

}  // namespace trueshape::diagnose
