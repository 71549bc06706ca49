// Which samples go into the batches, in what order, and how many into each.
#pragma once

#include "train/dataset.h"

namespace trueshape::train {

// Sets `order` to a permutation that depends only on its size and the seed, on every platform.
void shuffle_order(std::span<int64_t> order, uint64_t seed);

// A contiguous range of a dataset's samples.
struct Split {
  static Split whole(const Dataset& dataset);
  // Removes and returns the last `share` of the samples. As in Keras, this precedes any shuffling.
  Split split_off_validation(double share);

  const Dataset* dataset = nullptr;
  int64_t first = 0;
  int64_t count = 0;
};

// Returns `wanted`, or else the batch size that the model declares, or else Keras's default.
int64_t batch_size_for(const Dataset& dataset, std::optional<int64_t> wanted);

}  // namespace trueshape::train
