// Building and running small graphs in tests.
#pragma once

#include <functional>

#include "core/ir/program.h"

namespace trueshape {

using Build = std::function<Values(Inputs)>;

// A program whose inputs are shaped like `inputs`. With `free_sizes`, their first axes are symbols
// if there are two axes or more, and so are the height and width of those with four.
Program make_program(std::span<const Tensor> inputs, const Build& build, bool free_sizes = false);

std::vector<Tensor> run_reference(Program program, std::span<const Tensor> inputs);
std::vector<Tensor> run_tuned(Program program, std::span<const Tensor> inputs, int threads = 2);

// Seeded, and uniform over [low, high).
Tensor random_tensor(DType dtype, Extents extents, double low, double high, uint64_t seed);

// The largest difference as a share of the largest expected value. Infinite if the types differ, or
// anything that is not a finite float.
double relative_error(const Tensor& actual, const Tensor& expected);

}  // namespace trueshape
