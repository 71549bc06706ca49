#pragma once

#include "diff/first_mismatch.h"

namespace trueshape::checking {

// What to tell the user of two runs that part: an error that names the tensor, with the weight or
// setting that differs if there is one. It is a warning if the mismatch is not certain, and a note
// if only tied rows have changed places.
Finding explain_mismatch(const Recording& first, const Recording& second,
                         const RunComparison& run_comparison, double tolerance);

}  // namespace trueshape::checking
