#pragma once

#include "convert/graph/draft.h"

namespace trueshape::rewriting {

// The part of `document` that `program` was lowered from, with its calls inlined and its variables
// made constants. All other nodes are the user's own, known to Trueshape or not.
Draft freeze(const tensorflow::Document& document, const Program& program, Consumer consumer,
             bool keeps_debug_ops);

}  // namespace trueshape::rewriting
