#include "engine/passes/optimize.h"

#include "core/ir/printer.h"
#include "core/ir/rewrite.h"
#include "engine/passes/fusion/fuse.h"
#include "engine/passes/recurrence/fuse.h"
#include "engine/passes/rewrites/rewrites.h"
#include "engine/passes/training/training.h"

namespace trueshape {

void optimize(Graph& graph, ThreadPool& threads, const std::function<void(Graph&)>& claim) {
  kernels::Workspace workspace(threads);
  const auto run = [&](std::string_view name, const auto& pass, auto&... arguments) {
    pass(graph, arguments...);
    print_graph_after(name, graph);
  };
  const auto apply = [&](std::string_view name, std::optional<Values> (*rule)(Node&)) {
    if (rewrite(graph, [rule](Node& node) { return rule(node); })) remove_dead_nodes(graph);
    print_graph_after(name, graph);
  };
  run("remove-dead-nodes", remove_dead_nodes);
  apply("widen-halves", compiler::widen_halves);
  apply("sink-transposes", compiler::sink_transpose);
  apply("fold-gradient-padding", compiler::fold_gradient_padding);
  apply("recast-convolutions", compiler::recast_convolution);
  run("fuse-normalization", compiler::fuse_normalization);
  apply("simplify", compiler::simplify);
  run("recompute-activations", compiler::recompute_activations);
  run("fuse-recurrences", compiler::fuse_recurrences, workspace);
  if (claim) run("claim", claim);
  run("fuse", compiler::fuse, workspace);
  run("update-in-place", compiler::update_in_place);
}

}  // namespace trueshape
