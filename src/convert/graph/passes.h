// Edits that leave what a draft computes as it is. Each takes a pruned draft and leaves one.
#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// Replaces each op that the consumer lacks or gets wrong by its expansion, where there is one, and
// gives TensorFlow.js the attributes that it has no defaults for.
void replace_unsupported_ops(GraphDraft& draft);

// Takes the branches of TensorFlow 1 whose predicates are constants, and computes what is the same
// in every run. That includes the shapes that the inputs fix.
void fold_constants(GraphDraft& draft);
void drop_identities(GraphDraft& draft);

// Folds the scales and shifts that follow a convolution or a matrix product, as batch
// normalisation leaves them, into its kernel and a bias. For TensorFlow.js, the product, the bias
// and the activation then become one op.
void fuse_layers(GraphDraft& draft);

}  // namespace trueshape::converting
