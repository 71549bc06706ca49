#pragma once

#include "frontends/keras/lambda/saved_function.h"

namespace trueshape::keras::lambda {

// The function as one lambda of Python: "lambda x, scale=0.5: x * scale". Local variables are
// written out, and captured ones appear as parameters. A very long text is cut off.
std::string to_python(const SavedFunction& function);

}  // namespace trueshape::keras::lambda
