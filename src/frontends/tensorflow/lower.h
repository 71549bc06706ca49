#pragma once

#include "core/ir/program.h"
#include "frontends/tensorflow/document.h"
#include "frontends/tensorflow/squeeze.h"

namespace trueshape::tensorflow {

// Lowers what the chosen outputs need. A fault in a node is one of the graph's faults; what is
// wrong with the options, or leaves no graph to speak of, is thrown.
Program lower(const Document& document, const LowerOptions& options);
// With this guess, rather than the first that the model works with.
Program lower(const Document& document, const LowerOptions& options, SizeGuess guess);

}  // namespace trueshape::tensorflow
