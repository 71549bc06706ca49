#include "trueshape/target.h"

#include "api/file_of.h"
#include "api/for_cpp.h"
#include "check/targets/target_check.h"

namespace trueshape {

void hold_to_target(const Model& model, Target target, const Options& options, bool trains,
                    Report& report) {
  targets::add_target_findings(file_of(model), target, options, trains, report);
  report = for_cpp(std::move(report));
}

}  // namespace trueshape
