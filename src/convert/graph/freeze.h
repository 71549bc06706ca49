#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// The part of `document` that `program` was lowered from, with calls inlined and variables turned
// into constants. Other nodes are copied from the source, even if Trueshape does not know them.
GraphDraft freeze(const tensorflow::Document& document, const Program& program, Consumer consumer,
                  bool keeps_debug_ops);

}  // namespace trueshape::converting
