#include "train/batches.h"

#include <cmath>
#include <numeric>
#include <random>

namespace trueshape::train {

void shuffle_order(std::span<int64_t> order, uint64_t seed) {
  std::iota(order.begin(), order.end(), 0);
  std::mt19937_64 random(seed);
  for (size_t left = order.size(); left > 1; --left)
    std::swap(order[left - 1], order[random() % left]);
}

Split Split::whole(const Dataset& dataset) {
  for (const Column* column : dataset.columns()) {
    if (column->rows()) return {&dataset, 0, *column->rows()};
  }
  fail_with_cause(OptionId::kInputs, Code::kSampleCount, "the data has no axis of samples");
}

Split Split::split_off_validation(double share) {
  const auto kept = static_cast<int64_t>(std::floor(count * (1 - std::clamp(share, 0.0, 1.0))));
  if (!(share > 0) || kept == 0 || kept == count) {
    fail_with_cause(OptionId::kValidationSplit, Code::kUsage,
                    "a share of {} of {} leaves none to train on or none to validate on", share,
                    count_of(count, "sample"));
  }
  return {dataset, first + kept, std::exchange(count, kept) - kept};
}

int64_t batch_size_for(const Dataset& dataset, std::optional<int64_t> wanted) {
  constexpr int64_t kKerasBatchSize = 32;
  const int64_t size = wanted.value_or(dataset.declared_batch().value_or(kKerasBatchSize));
  if (size < 1)
    fail_with_cause(OptionId::kBatchSize, Code::kUsage, "the batch size must be at least 1");
  return size;
}

}  // namespace trueshape::train
