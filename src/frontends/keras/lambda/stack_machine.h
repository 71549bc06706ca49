// Recovers a function's terms from its bytecode. The stack holds terms and not values, so nothing
// is computed or called.
#pragma once

#include "frontends/keras/lambda/syntax.h"

namespace trueshape::keras::lambda {

// The bytes do not say which Python wrote them, so each version is tried. Throws `unsupported-op`
// unless some version reads them as straight-line code, and all that do so agree.
Syntax read_syntax(const Bytes& marshalled);

}  // namespace trueshape::keras::lambda
