// Generates deterministic test data that a model accepts.
#pragma once

#include "check/bound_model.h"
#include "core/base/function_ref.h"

namespace trueshape::checking {

// Data for each input.
using Sample = std::vector<InputData>;
// Samples of the same shapes and the same range of values, which one plan can run.
using SampleSeries = std::vector<Sample>;

// A batch of one, with free sizes as near to `free_size` as the model allows, floats in [0, 1), and
// ids that its tables have.
Sample sample_data(const BoundModel& bound_model, int64_t free_size);

struct Sampling {
  int64_t free_size = 32;
  // Limits the length of a series. With a fixed batch size, covering a table takes many samples.
  int64_t longest_series = 8192;
  // Table rows that differ in this model are tried first, since there may be too many to try all.
  const Program* other_model = nullptr;
};

// Passes `take` series of samples that together cover the model: two values for the batch and each
// free size, negative numbers, padded and full sequences, each row of each table, and both sides of
// each branch. `take` returns whether it wants more. It throws if the model rejects a series, and
// simpler ones are then tried. If all are rejected, the first error is rethrown.
void for_each_series(const BoundModel& bound_model, const Sampling& sampling,
                     FunctionRef<bool(const SampleSeries&)> take);

}  // namespace trueshape::checking
