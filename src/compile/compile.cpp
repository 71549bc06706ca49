#include "compile/compile.h"

#include "base/subnormals.h"
#include "compile/memory.h"
#include "compile/optimize.h"
#include "compile/scans.h"
#include "compile/schedule.h"
#include "ir/rewrite.h"

namespace trueshape {

Plan compile(Program program, ThreadPool& threads, const std::function<void(Graph&)>& claim) {
  const FlushSubnormals flush;
  optimize(program.graph(), threads, claim);
  return compile_reference(std::move(program));
}

Plan compile_reference(Program program) {
  remove_dead_nodes(program.graph());
  lower_scans(program.graph());
  Plan plan(std::move(program));
  schedule(plan);
  plan_memory(plan);
  return plan;
}

}  // namespace trueshape
