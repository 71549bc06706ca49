#pragma once

#include "frontends/model_file.h"
#include "trueshape/target.h"

namespace trueshape::targets {

// Implements `hold_to_target`, which trueshape/target.h describes.
void add_target_findings(const ModelFile& model, Target target, const Options& options, bool trains,
                         Report& report);

}  // namespace trueshape::targets
