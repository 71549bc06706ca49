#pragma once

#include "frontends/keras/document.h"

namespace trueshape {

// The document's model as the newest Keras of its generation has to read it, to load it at all and
// to take it as its writer did. The Keras that wrote it reads this as it did the original.
Json upgrade_for_newest_keras(const keras::Document& document);

}  // namespace trueshape
