#include "train/ranks/rank_ops.h"

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "train/ranks/ranks.h"

namespace trueshape::ops {

BatchShard BatchShard::of(int64_t batch) {
  const int64_t rank = Ranks::world().index();
  const int64_t active_ranks = std::min<int64_t>(batch, Ranks::world().count());
  if (rank >= active_ranks) return {batch, 0, 1, active_ranks, true};
  const int64_t first = batch * rank / active_ranks;
  return {batch, first, batch * (rank + 1) / active_ranks - first, active_ranks};
}

void SumOverRanks::evaluate(Evaluation& call) const {
  if (is_idle) {
    clear_elements(call.output());
  } else {
    copy_elements(call.input(), 0, call.output(), 0, call.output().size());
  }
  Ranks::world().sum(call.output());
}

Values SumOverRanks::gradient(Node& node, Inputs output_gradients) const {
  return node.graph->add(node.op, {output_gradients[0]}).outputs();
}

Value sum_over_ranks(Value x, const std::optional<BatchShard>& share) {
  if (!share) return x;
  const Value wide = x.dtype() == DType::kFloat64 ? x : cast(x, DType::kFloat32);
  return cast(x.graph().add(SumOverRanks(share->is_idle), {wide}).output(), x.dtype());
}

Value mean_over_ranks(Value x, const std::optional<BatchShard>& share) {
  return share ? sum_over_ranks(x * (static_cast<double>(share->count) / share->batch), share) : x;
}

}  // namespace trueshape::ops
