#pragma once

#include "frontends/keras/lambda/syntax.h"
#include "frontends/keras/lambda/tracer.h"

namespace trueshape::keras::lambda {

// Works out what the function returns, given a value for each parameter and captured variable.
// Python's numbers and sequences are computed here, and tensors become steps of `tracer`.
Object evaluate(Tracer& tracer, const Syntax& syntax, Objects variables);

}  // namespace trueshape::keras::lambda
