#include "core/ir/rewrite.h"
#include "core/ops/core.h"
#include "core/ops/nn/normalize.h"
#include "engine/cpu/gradients.h"
#include "engine/passes/matching.h"
#include "engine/passes/training/batch_norms.h"
#include "engine/passes/training/training.h"

namespace trueshape::passes {
namespace {

bool covers_last_axes(const ops::Axes& axes, int rank) {
  return !axes.empty() && axes.front() + std::ssize(axes) == rank;
}

// Computes the gradient from the norm's input, so that the forward pass need not keep its result or
// its variance.
Value layer_norm_gradient(const ops::Normalize& normalize, Value dy, Value x) {
  const auto first_axis = static_cast<int>(normalize.axes.front());
  const auto epsilon = static_cast<float>(normalize.epsilon);
  TunedOp op("LayerNormGradient", [=](Evaluation& call, cpu::Workspace& workspace) {
    const int64_t length = extents_between(call.output(), first_axis, call.output().rank());
    layer_norm_gradient(workspace, {length, epsilon}, call.output().size() / length,
                        floats_in(call, 1), floats_in(call, 0), floats_out(call));
  });
  op.overwritable = 1;
  return add_tuned(std::move(op), {dy, x}, x);
}

std::optional<Values> tune_other_gradient(Node& node) {
  const auto* gradient = node.as<ops::NormalizeGradient>();
  if (!gradient || !is_replaceable(node)) return std::nullopt;
  const ops::Normalize& forward = gradient->forward;
  const Value dy = node.inputs[0];
  const Value y = node.inputs[1];
  if (made_by<ops::Normalize>(y) && works_in(node, DType::kFloat32) &&
      covers_last_axes(forward.axes, y.rank())) {
    return Values{layer_norm_gradient(forward, dy, y.node().inputs[0])};
  }
  const auto mean = [&](Value x) { return ops::mean(x, forward.axes, true); };
  return Values{(dy - mean(dy) - y * mean(dy * y)) * ops::rsqrt(node.inputs[2] + forward.epsilon)};
}

}  // namespace

void fuse_normalization(Graph& graph) {
  fuse_batch_norms(graph);
  if (rewrite(graph, [](Node& node) { return tune_other_gradient(node); }))
    remove_dead_nodes(graph);
}

}  // namespace trueshape::passes
