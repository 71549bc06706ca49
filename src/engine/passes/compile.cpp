#include "engine/passes/compile.h"

#include "core/base/subnormals.h"
#include "core/ir/printer.h"
#include "core/ir/rewrite.h"
#include "engine/passes/memory.h"
#include "engine/passes/optimize.h"
#include "engine/passes/scans.h"
#include "engine/passes/schedule.h"

namespace trueshape {

Plan compile(Program program, ThreadPool& threads, const std::function<void(Graph&)>& claim) {
  const FlushSubnormals flush;
  optimize(program.graph(), threads, claim);
  return compile_reference(std::move(program));
}

Plan compile_reference(Program program) {
  remove_dead_nodes(program.graph());
  lower_scans(program.graph());
  print_graph_after("lower-scans", program.graph());
  Plan plan(std::move(program));
  schedule(plan);
  plan_memory(plan);
  return plan;
}

}  // namespace trueshape
