// How far apart two tensors are.
#pragma once

#include <span>

#include "trueshape/tensor.h"

namespace trueshape::checking {

// The largest difference over the largest value. It is infinite if the shapes differ, if strings
// do, or if only one of two elements is NaN or infinite.
double relative_difference(const Tensor& a, const Tensor& b);

// Whether that is at most `tolerance`. Whole numbers must be equal. Unlike tensors are told
// quickly.
bool agree(const Tensor& a, const Tensor& b, double tolerance);

// Whether `b` is `a` with rows swapped only where their `scores` are tied. The scores are sorted
// along their last axis, and their shape is the start of that of `a`.
bool differ_only_in_ties(const Tensor& a, const Tensor& b, const Tensor& scores, double tolerance);

}  // namespace trueshape::checking
