#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// The part of `document` that `program` was lowered from, with its calls inlined and its variables
// made constants. All other nodes are the user's own, known to Trueshape or not.
GraphDraft freeze(const tensorflow::Document& document, const Program& program, Consumer consumer,
                  bool keeps_debug_ops);

}  // namespace trueshape::converting
