#pragma once

#include "check/bound_model.h"
#include "trueshape/report.h"

namespace trueshape::checking {

// The layers or nodes and the weights of the model at its declared shapes.
Summary summarize(const BoundModel& bound_model);

}  // namespace trueshape::checking
