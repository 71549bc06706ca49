#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// One of the draft's functions as TensorFlow spells it, where a tensor is "node:argument:index".
tensorflow::FunctionDef define_function(const Function& function, const GraphDraft& draft);

}  // namespace trueshape::converting
