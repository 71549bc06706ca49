#include "engine/passes/optimize.h"

#include "core/ir/rewrite.h"
#include "engine/passes/fusion/fuse.h"
#include "engine/passes/recurrence/fuse.h"
#include "engine/passes/rewrites/rewrites.h"
#include "engine/passes/training/training.h"

namespace trueshape {

void optimize(Graph& graph, ThreadPool& threads, const std::function<void(Graph&)>& claim) {
  remove_dead_nodes(graph);
  const auto apply = [&](std::optional<Values> (*rule)(Node&)) {
    if (rewrite(graph, [rule](Node& node) { return rule(node); })) remove_dead_nodes(graph);
  };
  apply(compiler::widen_halves);
  apply(compiler::sink_transpose);
  apply(compiler::fold_gradient_padding);
  apply(compiler::recast_convolution);
  compiler::fuse_normalization(graph);
  apply(compiler::simplify);
  compiler::recompute_activations(graph);
  kernels::Workspace workspace(threads);
  compiler::fuse_recurrences(graph, workspace);
  if (claim) claim(graph);
  compiler::fuse(graph, workspace);
  compiler::update_in_place(graph);
}

}  // namespace trueshape
