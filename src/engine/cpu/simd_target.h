// Which instruction set the kernels use. Highway's own dispatch lives in its shared library, which
// spends 4 ms calibrating a timer when it is loaded, so only its headers are used.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace trueshape::cpu {

// kBaseline is what the compiler assumes of every processor: NEON, WebAssembly SIMD or scalar code.
enum class SimdTarget : uint8_t { kBaseline, kAvx2, kAvx512 };

std::string_view name_of(SimdTarget target);

// The targets that this processor can run, best last.
std::vector<SimdTarget> supported_simd_targets();

// The best supported target, unless the environment variable TRUESHAPE_SIMD names another of them.
SimdTarget simd_target();

// Switches the target in tests. Weights packed under one target cannot be used under another.
class ScopedSimdTarget {
 public:
  explicit ScopedSimdTarget(SimdTarget target);
  ScopedSimdTarget(const ScopedSimdTarget&) = delete;
  ScopedSimdTarget& operator=(const ScopedSimdTarget&) = delete;
  ~ScopedSimdTarget();

 private:
  SimdTarget previous_;
};

}  // namespace trueshape::cpu
