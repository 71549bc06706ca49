#pragma once

#include "frontends/model_file.h"

namespace trueshape::checking {

// If changing one setting of a Keras layer would cure `fault`, rewrites its `finding` to blame that
// layer. Where the fault `has_other_fix`, the setting must also be an odd one for its model.
void blame_layer_setting(const ModelFile& model, const Program& program, const Fault& fault,
                         bool has_other_fix, Finding& finding);

}  // namespace trueshape::checking
