#include "engine/cpu/fourier.h"

#include <numbers>

#include <gtest/gtest.h>

#include "core/base/elements.h"
#include "engine/cpu/simd_target.h"
#include "support/graphs.h"

namespace trueshape::cpu {
namespace {

// The transform of each row of [rows, length, 2] by its definition, in double precision.
Tensor by_definition(const Tensor& x) {
  const int64_t length = x.extent(1);
  Tensor result(DType::kFloat32, x.extents());
  for (int64_t at = 0; at < x.size() / 2; ++at) {
    const float* row = x.data<float>() + at / length * length * 2;
    Complex sum = 0;
    for (int64_t i = 0; i < length; ++i) {
      const double turns = static_cast<double>(i * at % length) / static_cast<double>(length);
      sum += Complex(row[2 * i], row[2 * i + 1]) * std::polar(1.0, -2 * std::numbers::pi * turns);
    }
    store(result, 2 * at, sum.real());
    store(result, 2 * at + 1, sum.imag());
  }
  return result;
}

Tensor transformed(const Tensor& x, const FourierTransform& transform, Extents extents) {
  ThreadPool threads(2);
  Workspace workspace(threads);
  Tensor result(DType::kFloat32, std::move(extents));
  fourier(workspace, transform, x.extent(0), x.data<float>(), result.mutable_data<float>());
  return result;
}

// Every radix, and primes on both sides of the largest; rows fill a block, and part of another.
TEST(Fourier, FollowsTheDefinitionAndIsUndone) {
  for (const int64_t length : {1, 2, 3, 4, 8, 15, 31, 37, 60, 64, 74}) {
    for (const int64_t rows : {1, 19}) {
      const Tensor x = random_tensor(DType::kFloat32, {rows, length, 2}, -1, 1, length);
      const Tensor spectrum = by_definition(x);
      for (const SimdTarget target : supported_simd_targets()) {
        const ScopedSimdTarget chosen(target);
        SCOPED_TRACE(fmt::format("{} x {}, {}", rows, length, name_of(target)));
        EXPECT_LE(relative_error(transformed(x, {length}, x.extents()), spectrum), 1e-6);
        EXPECT_LE(relative_error(transformed(spectrum, {length, true}, x.extents()), x), 1e-6);
      }
    }
  }
}

TEST(Fourier, RecoversARealSignalFromHalfItsSpectrum) {
  for (const int64_t length : {1, 2, 9, 41, 400}) {
    const Tensor x = random_tensor(DType::kFloat32, {3, length}, -1, 1, length);
    const Tensor half = transformed(x, {length, false, true}, {3, length / 2 + 1, 2});
    EXPECT_LE(relative_error(transformed(half, {length, true, true}, x.extents()), x), 1e-6)
        << length;
  }
}

}  // namespace
}  // namespace trueshape::cpu
