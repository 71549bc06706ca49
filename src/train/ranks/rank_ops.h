// Sums over a batch that several ranks share.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// The samples of a batch that this rank works on.
struct BatchShard {
  // The shard of this process, by its index in Ranks::world().
  static BatchShard of(int64_t batch);

  int64_t batch = 0;
  int64_t first = 0;
  int64_t count = 0;
  // How many ranks have a shard. That is fewer than all if the batch is small.
  int64_t active_ranks = 1;
  // A rank without a shard still runs the step, on the first sample, but adds zeros to each sum.
  bool is_idle = false;
};

// Gives each rank the sum of all active ranks' values. Its gradient is the same op.
struct SumOverRanks final : Op {
  explicit SumOverRanks(bool is_idle) : is_idle(is_idle) {}

  std::string_view name() const override { return "SumOverRanks"; }
  Types infer(Graph&, Inputs in) const override { return {in[0].type()}; }
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  Purity purity() const override { return Purity::kVolatile; }

  bool is_idle;
};

// These two return `x` if `share` is empty, as it is in a single process.
Value sum_over_ranks(Value x, const std::optional<BatchShard>& share);
// Turns a mean over this rank's samples into the mean over the whole batch.
Value mean_over_ranks(Value x, const std::optional<BatchShard>& share);

}  // namespace trueshape::ops
