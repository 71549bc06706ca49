#pragma once

#include "frontends/model_file.h"
#include "trueshape/options.h"
#include "trueshape/report.h"

namespace trueshape::checking {

// Reads the `inputs`, if there are any, and analyses the model with them. It throws no Error.
Report check_model(const ModelFile& model, const Options& options, std::span<const Data> inputs);

}  // namespace trueshape::checking
