// TensorFlow.js treats every constant as ready from the start, whatever its control inputs, and its
// Merge passes on the first input that is ready. So a TensorFlow 1 branch that returns a constant
// always wins there, and a loop computes nodes that read only constants just once.
#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// Makes each node run in TensorFlow.js exactly when it does in TensorFlow.
void keep_nodes_in_their_branches(GraphDraft& draft);

// Finds the branches and loops of a TensorFlow.js graph model that TensorFlow.js would run
// differently from TensorFlow and Trueshape. `program` is lowered from the document.
std::vector<Finding> find_misread_branches(const tensorflow::Document& document,
                                           const Program& program);

}  // namespace trueshape::converting
