#pragma once

#include "convert/layers/lambdas/network.h"

namespace trueshape::converting {

// Writes a step as a node of Keras 2 or Keras 3 that calls a function, and returns its results.
// `call` is the Lambda's call, in whose graph the node is tried. Throws NoEqual.
Sources add_function_node(Network& network, const keras::LayerCall& call, const Step& step);

}  // namespace trueshape::converting
