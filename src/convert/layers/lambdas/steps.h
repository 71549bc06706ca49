// Puts the steps of a Lambda into the form in which a file can hold them.
#pragma once

#include "convert/layers/lambdas/network.h"

namespace trueshape::converting {

// Whether the value is a constant that is small enough to be written into a configuration.
bool is_small_constant(Value value);

// The step with numbers in place of such constants, and of the sizes that a reshape computes.
Step with_plain_numbers(Step step);

// The same call in that library, with the step's own results. Throws NoEqual if there is none.
Step in_library(const Step& step, keras::Library library);

}  // namespace trueshape::converting
