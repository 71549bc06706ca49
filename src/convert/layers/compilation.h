#pragma once

#include "convert/layers/weights.h"

namespace trueshape::converting {

// Copies the loss, the metrics, the optimizer and the optimizer's state from `source` to `target`,
// which must already have its weights. Anything that the target lacks is left out, with a note.
void translate_compilation(const keras::Document& source, const WeightIndexMap& places,
                           keras::Document& target, std::vector<Finding>& notes);

}  // namespace trueshape::converting
