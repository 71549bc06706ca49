// Testing the tuned path: a case builds a small graph, says which steps the compiler must make of
// it, and is run against the reference on every SIMD target.
#pragma once

#include <limits>

#include <gmock/gmock.h>

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "core/ops/math/activation.h"
#include "core/ops/nn/conv.h"
#include "support/graphs.h"

namespace trueshape::ops {

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNaN = std::numeric_limits<double>::quiet_NaN();

std::vector<Tensor> random_inputs(const std::vector<Extents>& shapes);

// A random constant in the graph, and of the dtype, of `beside`.
Value weights(Value beside, const Extents& extents, double low = -1, double high = 1);

inline int64_t channels(Value x) { return x.dim(-1).value(); }
// Scaled and shifted channel by channel.
Value normed(Value x);
Value conv2d(Value x, int64_t size, int64_t filters, Window window = {.same = true});
Value depthwise2d(Value x, int64_t size, Window window = {.same = true}, int64_t multiplier = 1);

using BuildOne = std::function<Value(Inputs)>;

Program program_of(const std::vector<Tensor>& inputs, const BuildOne& build,
                   bool free_sizes = false);

// The names of the plan's steps, with spaces between.
std::string steps_of(const std::vector<Tensor>& inputs, const BuildOne& build);

// `steps` is a regular expression. The tolerance is some tens of float32 roundings.
void expect_tuned_on(const std::vector<Tensor>& inputs, const std::string& steps,
                     const BuildOne& build, double tolerance = 1e-5);
void expect_tuned(const std::vector<Extents>& shapes, const std::string& steps,
                  const BuildOne& build);

}  // namespace trueshape::ops
