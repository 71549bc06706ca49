// Decoding labels from the scores of a network that was trained with the CTC loss.
#pragma once

#include <span>
#include <vector>

#include "core/ops/routine.h"

namespace trueshape::ops {

// The logits of one sequence: a row of classes for each step.
using Steps = std::vector<std::span<const double>>;

struct Labelling {
  Indices labels;
  double score = 0;
};

// The best class of each step, without the blanks. The score is minus the sum of their logits.
Labelling decode_greedily(const Steps& steps, int64_t blank, bool merges_repeats);

// Up to `width` labellings with their log probabilities, the best first. The last class is the
// blank.
std::vector<Labelling> search_beam(const Steps& steps, int64_t width, bool merges_repeats);

}  // namespace trueshape::ops
