// Which of its sublayers gives each output of a traced layer. A repair needs this to find the last
// layer of a subclassed model, which has no wiring to follow.
#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// Lowers the model, and adds what that shows to the annotations.
void note_last_layers(Document& document);

// The sublayer whose result `layer` returns unchanged as this output, or null.
const Layer* last_layer_of(const Layer& layer, size_t output);

}  // namespace trueshape::keras
