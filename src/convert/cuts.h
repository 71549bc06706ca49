// Leaving out the ends of a model that TensorFlow.js has no ops for.
#pragma once

#include "convert/graph/draft.h"
#include "frontends/model_file.h"

namespace trueshape::converting {

struct Cut {
  LowerOptions part;
  Suggestion advice;  // how to ask for that part
};

// `draft` is that `part` of `source`. An op with most of the model after it, such as a decoder, is
// cut off by making its results inputs, and any other by making its operands outputs. The cut has
// not been tried.
std::optional<Cut> cut_off_unsupported_ops(const ModelFile& source, const GraphDraft& draft,
                                           LowerOptions part);

}  // namespace trueshape::converting
