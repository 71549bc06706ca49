// What the names in a Lambda stand for. The file does not hold the function's globals, so only the
// customary names of libraries, such as `tf` and `K`, and Python's built-ins have a meaning.
#pragma once

#include "frontends/keras/lambda/tracer.h"

namespace trueshape::keras::lambda {

// These refuse a name whose meaning the file cannot tell.
Object global_named(const std::string& name, Generation generation);
Object module_named(const std::string& name);

// `owner.name`.
Object attribute(Tracer& tracer, const Object& owner, const std::string& name);

Object call_object(Tracer& tracer, const Object& function, Given given);

}  // namespace trueshape::keras::lambda
