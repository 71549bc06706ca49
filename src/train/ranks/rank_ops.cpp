#include "train/ranks/rank_ops.h"

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "train/ranks/ranks.h"

namespace trueshape::ops {

Share Share::of(int64_t batch) {
  const int64_t rank = Ranks::world().index();
  const int64_t holders = std::min<int64_t>(batch, Ranks::world().count());
  if (rank >= holders) return {batch, 0, 1, holders, true};
  const int64_t first = batch * rank / holders;
  return {batch, first, batch * (rank + 1) / holders - first, holders};
}

void SumOverRanks::evaluate(Evaluation& call) const {
  if (is_spare) {
    clear_elements(call.output());
  } else {
    copy_elements(call.input(), 0, call.output(), 0, call.output().size());
  }
  Ranks::world().sum(call.output());
}

Values SumOverRanks::gradient(Node& node, Inputs output_gradients) const {
  return node.graph->add(node.op, {output_gradients[0]}).outputs();
}

Value sum_over_ranks(Value x, const std::optional<Share>& share) {
  if (!share) return x;
  const Value wide = x.dtype() == DType::kFloat64 ? x : cast(x, DType::kFloat32);
  return cast(x.graph().add(SumOverRanks(share->is_spare), {wide}).output(), x.dtype());
}

Value mean_over_ranks(Value x, const std::optional<Share>& share) {
  return share ? sum_over_ranks(x * (static_cast<double>(share->count) / share->batch), share) : x;
}

}  // namespace trueshape::ops
