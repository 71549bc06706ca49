#pragma once

#include "trueshape/report.h"

namespace trueshape::cli {

// The inputs and outputs, a table of the layers or nodes, and the count of parameters.
std::string describe_summary(const Summary& summary);

}  // namespace trueshape::cli
