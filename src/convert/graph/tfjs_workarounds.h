#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// Works around four bugs of TensorFlow.js 4.22.
// - When a function ends, it frees every tensor that it made and does not return, even those in a
//   list. So each loop gets a variable for each item that it stores.
// - It treats If as a plain op, so If is replaced with StatelessIf.
// - A table lookup returns a flat tensor, so the result is reshaped.
// - On WebAssembly, reversing or strided slicing overruns bools, so they are cast to floats.
void work_around_tfjs_bugs(GraphDraft& draft);

}  // namespace trueshape::converting
