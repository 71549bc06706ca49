#pragma once

#include "frontends/model_file.h"

namespace trueshape::checking {

// If changing one setting of a Keras layer would remove `fault`, rewrites its `finding` to blame
// that layer. With `has_other_fix`, the setting must also differ from that of most similar layers,
// unless the fault is at a layer with several inputs.
void blame_layer_setting(const ModelFile& model, const Program& program, const Fault& fault,
                         bool has_other_fix, Finding& finding);

}  // namespace trueshape::checking
