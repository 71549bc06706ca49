// Cutting a dataset into batches.
#pragma once

#include "core/base/thread_pool.h"
#include "train/dataset.h"

namespace trueshape::train {

// Sets `order` to a permutation that depends only on its size and the seed, on every platform.
void shuffle_order(std::span<int64_t> order, uint64_t seed);

// A run of a dataset's samples.
struct Split {
  const Dataset* dataset = nullptr;
  int64_t first = 0;
  int64_t count = 0;
};

// The tensors of one batch, whose memory serves again for the next of its size.
class Batch {
 public:
  Batch(const Dataset& dataset, int64_t size);

  // Allocates nothing unless images have to be decoded.
  std::span<const Tensor> gather(std::span<const int64_t> samples, ThreadPool& threads);

 private:
  // Windows on one row of a column's array and one of its tensor, which slide without allocating.
  struct Rows {
    Tensor from;
    Tensor to;
  };

  std::vector<const Column*> columns_;
  std::vector<Tensor> tensors_;
  std::vector<Rows> rows_;
};

}  // namespace trueshape::train
