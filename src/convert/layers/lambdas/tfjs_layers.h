#pragma once

#include "convert/layers/lambdas/network.h"

namespace trueshape::converting {

// Writes a step as layers of TensorFlow.js, which has no nodes for functions, and returns its
// results. Throws NoEqual.
Sources add_tfjs_layers(Network& network, const Step& step);

}  // namespace trueshape::converting
