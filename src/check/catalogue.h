#pragma once

#include "frontends/model_file.h"
#include "trueshape/report.h"

namespace trueshape::diagnose {

// All the graphs of a SavedModel or a meta graph, with every signature at its derived shapes.
std::vector<GraphInfo> catalogue(const ModelFile& model);

}  // namespace trueshape::diagnose
