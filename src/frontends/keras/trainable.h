// Reads and changes the `trainable` flags that a document's configuration holds.
#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// The layer's own flag. The layers around it may freeze it all the same.
bool is_marked_trainable(const Layer& layer);

// Sets the flag of a layer and of all the layers within it, as Keras's setter does. `position` is
// the layer's place in `layers_within` of the model. Throws if the configuration has no place for
// one of the flags. The weights of an .h5 file may change places.
void mark_trainable(Document& document, size_t position, bool trainable);

}  // namespace trueshape::keras
