// Made-up data that a model accepts, the same every time.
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
  // A model with a fixed batch size needs many samples to get through a table.
  int64_t longest_series = 8192;
  // Where there are more rows than can be tried, those that differ in this model's tables go first.
  const Program* other_model = nullptr;
};

// Offers series that together try the whole model: two sizes of batch and of each free size,
// negative numbers, padded and full sequences, each row of each table, and both sides of each
// branch. `take` throws if the model refuses a series, and then plainer ones are offered; it
// returns whether it wants more. If all are refused, the first refusal is thrown.
void for_each_series(const BoundModel& bound_model, const Sampling& sampling,
                     FunctionRef<bool(const SampleSeries&)> take);

}  // namespace trueshape::checking
