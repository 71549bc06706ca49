#include "engine/passes/optimize.h"

#include "core/ir/printer.h"
#include "core/ir/rewrite.h"
#include "engine/passes/fusion/fuse.h"
#include "engine/passes/recurrence/fuse.h"
#include "engine/passes/rewrites/rewrites.h"
#include "engine/passes/training/training.h"

namespace trueshape {

void optimize(Graph& graph, ThreadPool& threads, const std::function<void(Graph&)>& claim) {
  cpu::Workspace workspace(threads);
  const auto run = [&](std::string_view name, const auto& pass, auto&... arguments) {
    pass(graph, arguments...);
    print_graph_after(name, graph);
  };
  const auto apply = [&](std::string_view name, std::optional<Values> (*rule)(Node&)) {
    if (rewrite(graph, [rule](Node& node) { return rule(node); })) remove_dead_nodes(graph);
    print_graph_after(name, graph);
  };
  run("remove-dead-nodes", remove_dead_nodes);
  apply("widen-halves", passes::widen_half_floats);
  apply("sink-transposes", passes::sink_transpose);
  apply("fold-gradient-padding", passes::fold_gradient_padding);
  apply("recast-convolutions", passes::lower_to_faster_convolution);
  run("fuse-normalization", passes::fuse_normalization);
  apply("simplify", passes::simplify);
  run("recompute-activations", passes::recompute_activations);
  run("fuse-recurrences", passes::fuse_recurrences, workspace);
  if (claim) run("claim", claim);
  run("fuse", passes::fuse, workspace);
  run("update-in-place", passes::update_in_place);
}

}  // namespace trueshape
