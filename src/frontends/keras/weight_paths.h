// Where a .keras file keeps each layer's weights.
#pragma once

#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// Gives `model`, the layers within it and their weights their paths in a .keras file.
void assign_paths(Layer& model, Generation generation);

}  // namespace trueshape::keras
