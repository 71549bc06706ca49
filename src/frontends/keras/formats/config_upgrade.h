#pragma once

#include "frontends/keras/document.h"

namespace trueshape {

// Returns the document's model, rewritten so that the newest Keras of its generation loads it with
// its original meaning. The Keras that wrote the file also reads the result as it did the original.
Json upgrade_for_newest_keras(const keras::Document& document);

}  // namespace trueshape
