#pragma once

#include "convert/batch/batch_size.h"
#include "convert/graph/draft.h"

namespace trueshape::converting {

// Rewrites the constants that hard-code a batch of `old_size` along `axes`, so that they are
// computed from the input, and returns whether any changed. It changes a constant only where a node
// would otherwise reject another batch size or mix up the samples. Nodes that cannot be freed stay
// as they are.
bool rebatch(GraphDraft& draft, const std::vector<InputAxis>& axes, int64_t old_size);

// Where the samples lie in each output, if they lie along one axis.
std::vector<std::optional<BatchLayout>> places_in_outputs(GraphDraft draft,
                                                          const std::vector<InputAxis>& axes,
                                                          int64_t old_size);

}  // namespace trueshape::converting
