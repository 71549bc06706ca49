// The types that a configuration declares.
#pragma once

#include "core/ir/program.h"
#include "frontends/keras/architecture.h"

namespace trueshape::keras {

// The dtype that a layer computes in. Its "dtype" setting is a name, or a policy such as
// mixed_float16.
DType compute_dtype(const Layer& layer);

// An InputLayer's name, dtype and shape.
InputDeclaration declare_input(const Layer& input);

}  // namespace trueshape::keras
