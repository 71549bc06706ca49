#pragma once

#include "frontends/model_file.h"
#include "trueshape/target.h"

namespace trueshape::targets {

// Does what `hold_to_target` of the public interface promises.
void add_target_findings(const ModelFile& model, Target target, const Options& options, bool trains,
                         Report& report);

}  // namespace trueshape::targets
