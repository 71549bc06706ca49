#pragma once

#include "rewrite/graph/draft.h"

namespace trueshape::rewriting {

// The first size of the draft's input number `input` has been freed, but the graph was built for
// `old_size` and may hold that in its constants. This computes those from the input instead, as far
// as the demands of the ops tell them apart from other sizes. Returns whether any changed.
bool rebatch(Draft& draft, size_t input, int64_t old_size);

}  // namespace trueshape::rewriting
