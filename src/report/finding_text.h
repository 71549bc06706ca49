#pragma once

#include "report/interface.h"
#include "trueshape/finding.h"

namespace trueshape::report {

// The finding's headline, its trace and its help. Each line ends in a newline.
std::string render(const Finding& finding, Interface interface, bool in_colour = false);

}  // namespace trueshape::report
