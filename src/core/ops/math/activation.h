// Activations that are compositions of core ops. The compiler knows these forms and fuses them.
#pragma once

#include "core/ir/value.h"

namespace trueshape::ops {

Value leaky_relu(Value x, double slope);
Value selu(Value x);
Value softsign(Value x);
Value swish(Value x);
// Exact, or by the tanh approximation.
Value gelu(Value x, bool approximate);

}  // namespace trueshape::ops
