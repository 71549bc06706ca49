#pragma once

#include "convert/graph/draft.h"

namespace trueshape::converting {

// Works round three faults of TensorFlow.js 4.22.
//   - When a function ends, it frees every tensor that it made and does not return, even those in a
//     list. So each loop gets a variable for each item that it stores.
//   - It takes If for a plain op, but not StatelessIf.
//   - What it looks up in a table comes back flat.
void work_around_tfjs_bugs(GraphDraft& draft);

}  // namespace trueshape::converting
