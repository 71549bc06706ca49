#pragma once

#include "diff/parting.h"

namespace trueshape::diagnose {

// What to tell the user of two runs that part: an error that names the tensor, with the weight or
// setting that differs if there is one. It is a warning if the parting is not certain, and a note
// if only tied rows have changed places.
Finding explain_parting(const Recording& first, const Recording& second, const Agreement& agreement,
                        double tolerance);

}  // namespace trueshape::diagnose
