// Cuts off the start or the end of a model where it uses ops that TensorFlow.js lacks.
#pragma once

#include "convert/graph/draft.h"
#include "frontends/model_file.h"

namespace trueshape::converting {

struct Cut {
  LowerOptions part;
  Suggestion advice;  // how to ask for that part
};

// `draft` must be that `part` of `source`. An unsupported op with most of the model after it, such
// as a decoder, is cut off by turning its results into inputs. Any other is cut off by turning its
// operands into outputs. The caller has to test the cut.
std::optional<Cut> cut_off_unsupported_ops(const ModelFile& source, const GraphDraft& draft,
                                           LowerOptions part);

}  // namespace trueshape::converting
