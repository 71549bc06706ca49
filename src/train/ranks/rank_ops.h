// Sums over a batch that several ranks share.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// The samples of a batch that this rank works on.
struct BatchShard {
  // The part that falls to this rank of Ranks::world().
  static BatchShard of(int64_t batch);

  int64_t batch = 0;
  int64_t first = 0;
  int64_t count = 0;
  // The ranks that have a part, which are fewer than all if the batch is small.
  int64_t active_ranks = 1;
  // A rank without a part goes through the motions on the first sample, and adds zeros to each sum.
  bool is_idle = false;
};

// Gives each rank the sum of all holders' values. It is its own gradient.
struct SumOverRanks final : Op {
  explicit SumOverRanks(bool is_idle) : is_idle(is_idle) {}

  std::string_view name() const override { return "SumOverRanks"; }
  Types infer(Graph&, Inputs in) const override { return {in[0].type()}; }
  void evaluate(Evaluation& call) const override;
  Values gradient(Node& node, Inputs output_gradients) const override;
  Purity purity() const override { return Purity::kVolatile; }

  bool is_idle;
};

// Without a share, as in a single process, these two return `x`.
Value sum_over_ranks(Value x, const std::optional<BatchShard>& share);
// Makes a mean over this rank's samples the mean over the batch.
Value mean_over_ranks(Value x, const std::optional<BatchShard>& share);

}  // namespace trueshape::ops
