// From a draft to a document.
#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// In a SavedModel or a meta graph, the weights become variables again.
tensorflow::Document package(GraphDraft draft, tensorflow::Packaging packaging,
                             std::string_view signature = tensorflow::kDefaultSignature);

// The draft as a frozen graph, lowered. Each origin is the node of its name, and what is
// derived holds for every input.
Program lower_draft(const GraphDraft& draft);

// A SavedModel as a meta graph or the reverse, whole: with all of its variables, signatures and
// training ops. `program` is lowered from it, and gives it a signature if it has none.
tensorflow::Document repackage(tensorflow::Document document, const Program& program,
                               tensorflow::Packaging packaging);

}  // namespace trueshape::converting
