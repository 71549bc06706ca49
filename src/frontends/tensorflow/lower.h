#pragma once

#include "core/ir/program.h"
#include "frontends/tensorflow/document.h"
#include "frontends/tensorflow/squeeze.h"

namespace trueshape::tensorflow {

// Lowers the part of the graph that the chosen outputs need. A problem in a node is recorded as a
// fault of the graph. A problem with the options, or one that prevents building any graph, is
// thrown.
Program lower(const Document& document, const LowerOptions& options);
// Like the above, but uses `guess` instead of trying each SizeGuess in turn.
Program lower(const Document& document, const LowerOptions& options, SizeGuess guess);

}  // namespace trueshape::tensorflow
