// Python's operators, on numbers, sequences and tensors.
#pragma once

#include "frontends/keras/lambda/tracer.h"

namespace trueshape::keras::lambda {

Object unary(Tracer& tracer, std::string_view symbol, const Object& x);
Object binary(Tracer& tracer, std::string_view symbol, const Object& a, const Object& b);
// `whole[key]`.
Object subscript(Tracer& tracer, const Object& whole, const Object& key);

// The items of a sequence, or the rows of a tensor.
Objects iterate(Tracer& tracer, const Object& whole);

// A tuple with an integer for each size that is known, and a tensor for each that is free.
Object sizes_of(Tracer& tracer, const Object& x);

// A list, if `object` is an array. This is for places that convert it to a dtype of their own.
Object as_list(Object object);

}  // namespace trueshape::keras::lambda
