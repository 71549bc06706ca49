// From a draft to a document.
#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// In a SavedModel or a meta graph, the weights become variables again.
tensorflow::Document package(GraphDraft draft, tensorflow::Packaging packaging,
                             std::string_view signature = tensorflow::kDefaultSignature);

// Lowers the draft as a frozen graph. Each origin has its node's name. No sizes are guessed, so the
// derived shapes hold for every input.
Program lower_draft(const GraphDraft& draft);

// Turns a SavedModel into a meta graph or the reverse, keeping all its variables, signatures and
// training ops. `program` is lowered from it, and supplies a signature if it has none.
tensorflow::Document repackage(tensorflow::Document document, const Program& program,
                               tensorflow::Packaging packaging);

}  // namespace trueshape::converting
