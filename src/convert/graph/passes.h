// Passes that do not change what a draft computes. Each needs a pruned draft and leaves it pruned.
#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// Replaces each op that the consumer lacks or gets wrong by its expansion, where there is one, and
// gives TensorFlow.js the attributes that it has no defaults for.
void replace_unsupported_ops(GraphDraft& draft);

// Resolves TensorFlow 1 branches whose predicates are constant, and precomputes the tensors that
// are the same in every run. That includes the shapes that the inputs fix.
void fold_constants(GraphDraft& draft);
void drop_identities(GraphDraft& draft);

// Folds the scales and shifts that follow a convolution or a matrix product, as batch
// normalisation leaves them, into its kernel and a bias. For TensorFlow.js, the product, the bias
// and the activation then become one op.
void fuse_layers(GraphDraft& draft);

}  // namespace trueshape::converting
