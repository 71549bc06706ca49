#pragma once

#include "convert/batch/batch_size.h"
#include "convert/graph/draft.h"

namespace trueshape::converting {

// The graph was built for a batch of `old_size` along `axes`, and may hold that in its constants.
// This computes those from the input instead, and returns whether any changed. It follows the batch
// through the graph, and changes a constant only where a node would otherwise refuse another batch
// size or mix up the samples. What cannot be freed stays as it is.
bool rebatch(GraphDraft& draft, const std::vector<InputAxis>& axes, int64_t old_size);

// Where the samples lie in each output, if they lie along one axis.
std::vector<std::optional<BatchLayout>> places_in_outputs(GraphDraft draft,
                                                          const std::vector<InputAxis>& axes,
                                                          int64_t old_size);

}  // namespace trueshape::converting
