#pragma once

#include "diff/first_mismatch.h"

namespace trueshape::checking {

// The finding for two runs that differ: an error that names the tensor, and the weight or setting
// that differs if one does. It is a warning if the mismatch is not certain, and a note if only tied
// rows have changed places.
Finding explain_mismatch(const Recording& first, const Recording& second,
                         const RunComparison& run_comparison, double tolerance);

}  // namespace trueshape::checking
