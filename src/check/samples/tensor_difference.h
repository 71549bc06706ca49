// How far apart two tensors are.
#pragma once

#include <span>

#include "trueshape/tensor.h"

namespace trueshape::checking {

// The largest absolute difference divided by the largest magnitude. It is infinite if the shapes
// differ, if strings differ, or if only one of two elements is NaN or infinite.
double relative_difference(const Tensor& a, const Tensor& b);

// Whether relative_difference is at most `tolerance`. Integers must be equal. Large tensors that
// are very different are rejected quickly.
bool agree(const Tensor& a, const Tensor& b, double tolerance);

// Whether `b` equals `a` except for the order of rows whose `scores` are tied. The scores must be
// sorted along their last axis, and their shape must be a prefix of the shape of `a`.
bool differ_only_in_ties(const Tensor& a, const Tensor& b, const Tensor& scores, double tolerance);

}  // namespace trueshape::checking
