#pragma once

#include "check/question.h"

namespace trueshape::diagnose {

// A finding for each array whose shape is not what its input declares, with a repair that works.
std::vector<Finding> find_misfits(const Question& question, std::span<const Fed> data);

}  // namespace trueshape::diagnose
