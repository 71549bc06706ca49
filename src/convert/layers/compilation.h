#pragma once

#include "convert/layers/weights.h"

namespace trueshape::converting {

// Gives `target`, which has its weights, the loss, the metrics and the optimizer of `source`, with
// that optimizer's state. What the target has no equal of is left out, with a note.
void translate_compilation(const keras::Document& source, const WeightIndexMap& places,
                           keras::Document& target, std::vector<Finding>& notes);

}  // namespace trueshape::converting
