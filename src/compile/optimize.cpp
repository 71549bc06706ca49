#include "compile/optimize.h"

#include "compile/fusion/fuse.h"
#include "compile/rewrites/rewrites.h"
#include "ir/rewrite.h"

namespace trueshape {

void optimize(Graph& graph, ThreadPool& threads) {
  remove_dead_nodes(graph);
  for (const auto rule : {compiler::widen_halves, compiler::sink_transpose, compiler::simplify}) {
    if (rewrite(graph, rule)) remove_dead_nodes(graph);
  }
  kernels::Workspace workspace(threads);
  compiler::fuse(graph, workspace);
}

}  // namespace trueshape
