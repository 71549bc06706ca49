#pragma once

#include "trueshape/report.h"

namespace trueshape::report {

// The format, the inputs, the outputs and the requirements.
std::string describe_interface(const Report& report);

// The inputs and outputs, a table of the layers or nodes, and the count of parameters.
std::string describe_summary(const Summary& summary);

}  // namespace trueshape::report
