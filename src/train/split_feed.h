#pragma once

#include "train/batches.h"
#include "train/step_driver.h"

namespace trueshape::train {

// Throws the errors that constructing a SplitFeed would throw, at a small part of the cost.
void require_steps(const Task& task, Pass pass, Split split, int64_t batch_size);

// Gives a driver the batches of a split, epoch after epoch. It can gather any earlier batch again,
// so the driver keeps no copies. The driver and the dataset must outlive the feed.
class SplitFeed {
 public:
  // With a `seed`, each epoch has the samples in another order. Throws if a step cannot be built
  // for one of the sizes of batch.
  SplitFeed(StepDriver& driver, Split split, int64_t batch_size, std::optional<uint64_t> seed = {});
  SplitFeed(const SplitFeed&) = delete;
  SplitFeed& operator=(const SplitFeed&) = delete;
  ~SplitFeed();

  // The number of steps in each epoch.
  int64_t steps() const { return (split_.count + batch_size_ - 1) / batch_size_; }
  // Has the driver take the next step. Allocates nothing unless images have to be decoded.
  Progress step();

 private:
  class Buffers;

  // Batches are numbered from 0, and count on through the epochs.
  Buffers& buffers_for(int64_t number) const;
  int64_t samples_after(int64_t number) const;
  std::span<const Tensor> gather(int64_t number);

  StepDriver& driver_;
  Split split_;
  int64_t batch_size_;
  std::optional<uint64_t> seed_;
  std::unique_ptr<Buffers> full_;
  std::unique_ptr<Buffers> last_;  // null unless the last batch is shorter
  std::vector<int64_t> order_;
  int64_t ordered_epoch_ = -1;
  int64_t next_ = 0;
};

}  // namespace trueshape::train
