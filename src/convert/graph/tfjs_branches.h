// TensorFlow.js takes every constant as ready from the start, whatever it waits for, and its Merge
// passes on the first input that is ready. So a branch of TensorFlow 1 that gives a constant always
// wins there, and what a loop computes from constants alone is computed only once.
#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// Makes each node run in TensorFlow.js exactly when it does in TensorFlow.
void keep_nodes_in_their_branches(GraphDraft& draft);

// Where TensorFlow.js would compute something else from a model of its own format than TensorFlow
// and Trueshape do. `program` is lowered from the document.
std::vector<Finding> find_misread_branches(const tensorflow::Document& document,
                                           const Program& program);

}  // namespace trueshape::converting
