// Rows for the rarer ops on numbers: bits, complex parts, solvers and seeded randomness.

#include <cmath>

#include "core/base/elements.h"
#include "core/ops/array/bitcast.h"
#include "core/ops/array/coordinates.h"
#include "core/ops/core.h"
#include "core/ops/math/linear_algebra.h"
#include "core/ops/math/philox.h"
#include "core/ops/op_case.h"

namespace trueshape::ops {
namespace {

OperandRecipe holding(DType dtype, Extents extents, const std::vector<double>& values) {
  return given(make_floats(dtype, std::move(extents), values));
}

OperandRecipe square_of(const std::vector<double>& values) {
  return holding(DType::kFloat32, {2, 2}, values);
}

const OpCases kTruths({
    {"AllOfColumns",
     {square_of({1, 2, 0, 3})},
     [](Inputs in) { return reduce(Reduce::Function::kAll, not_equal(in[0], 0), {0}); },
     {2},
     {0, 1}},
    {"ArgMinTakesTheFirst",
     {square_of({5, 5, 7, 6})},
     [](Inputs in) { return argmin(in[0], 1); },
     {2},
     {0, 1}},
    {"CoordinatesOfNonZeros",
     {square_of({0, 2, 3, 0})},
     [](Inputs in) { return where(in[0]); },
     {2, 2},
     {0, 1, 1, 0}},
    {"FlatIndex",
     {holding(DType::kInt32, {2, 2}, {1, 2, 2, 0})},
     [](Inputs in) { return flat_index(in[0], {3, 4}); },
     {2},
     {6, 8}},
    {"StopGradientPassesOn",
     {holding(DType::kInt32, {2}, {4, 5})},
     [](Inputs in) { return stop_gradient(in[0]); },
     {2},
     {4, 5}},
    {"Relu6OfLargestUnsigned",
     {holding(DType::kUInt64, {2}, {3, 0x1.8p63})},
     [](Inputs in) { return relu6(in[0]); },
     {2},
     {3, 6}},
});

const OpCases kBits({
    {"BitcastSplitsWords",
     {holding(DType::kInt32, {1}, {0x04030201})},
     [](Inputs in) { return bitcast(in[0], DType::kUInt8); },
     {1, 4},
     {1, 2, 3, 4}},
    {"ConjugateNegatesImaginaryPart",
     {square_of({1, 2, 3, 4})},
     [](Inputs in) {
       const Value parts = cast(in[0], DType::kFloat32);
       return imaginary_part(unary(Unary::Function::kConjugate, make_complex(parts, parts * 2)));
     },
     {2, 2},
     {-2, -4, -6, -8}},
    // The known answer that Philox's authors publish for a key and a counter of zero.
    {"PhiloxOfZeros",
     {holding(DType::kUInt64, {1}, {0}), holding(DType::kUInt64, {2}, {0, 0})},
     [](Inputs in) { return philox_bits({in[0], in[1]}, DType::kUInt32, {4}); },
     {4},
     {0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}},
    {"RandomFractionsAreBelowOne",
     {integers({3, 50}, 0, 1)},
     [](Inputs in) {
       const Value drawn =
           random(in[0].graph(), Random::Distribution::kUniform, DType::kFloat16, in[0].shape());
       return sum(cast(floor(drawn), DType::kInt32), {1});
     },
     {3},
     {0, 0, 0}},
});

const OpCases kSolvers({
    {"SolvePivots",
     {square_of({0, 2, 4, 1}), holding(DType::kFloat32, {2, 1}, {4, 14})},
     [](Inputs in) { return solve(in[0], in[1]); },
     {2, 1},
     {3, 2}},
    {"Determinant",
     {square_of({0, 2, 4, 1})},
     [](Inputs in) {
       const Determinant parts = determinant(in[0]);
       return stack({parts.sign, parts.log_of_magnitude}, 0);
     },
     {2},
     {-1, std::log(8)}},
    {"Cholesky",
     {square_of({4, 99, 2, 10})},
     [](Inputs in) { return cholesky(in[0]); },
     {2, 2},
     {2, 0, 1, 3}},
});

}  // namespace
}  // namespace trueshape::ops
