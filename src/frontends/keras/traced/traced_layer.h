// A layer whose `call` is the user's Python code.
#pragma once

#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

// Has the call traced and lowers its graph. The Keras layers that it calls stay layers, and its
// variables are the weights of the architecture.
Operand expand_traced_layer(Lowering& lowering, const Layer& layer, const Arguments& arguments);

}  // namespace trueshape::keras
