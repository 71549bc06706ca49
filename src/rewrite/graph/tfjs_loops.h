#pragma once

#include "rewrite/graph/draft.h"

namespace trueshape::rewriting {

// Works round two faults of TensorFlow.js 4.22. When a function ends, it frees every tensor that
// the function made and does not return, even those in a list; so each loop gets a variable for
// each item that it stores. And it takes If for a plain op, but not StatelessIf.
void mend_control_flow(Draft& draft);

}  // namespace trueshape::rewriting
