#include "engine/cpu/simd_target.h"

#include <cstdlib>
#include <utility>

namespace trueshape::cpu {
namespace {

SimdTarget& chosen_target() {
  static SimdTarget chosen = [] {
    const std::vector<SimdTarget> supported = supported_simd_targets();
    const char* wanted = std::getenv("TRUESHAPE_SIMD");
    for (const SimdTarget target : supported) {
      if (wanted && name_of(target) == wanted) return target;
    }
    return supported.back();
  }();
  return chosen;
}

}  // namespace

std::string_view name_of(SimdTarget target) {
  constexpr std::string_view kNames[] = {"baseline", "avx2", "avx512"};
  return kNames[static_cast<int>(target)];
}

std::vector<SimdTarget> supported_simd_targets() {
  std::vector targets = {SimdTarget::kBaseline};
#if defined(__x86_64__) && defined(__GNUC__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("pclmul")) {
    targets.push_back(SimdTarget::kAvx2);
  }
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512bw")) {
    targets.push_back(SimdTarget::kAvx512);
  }
#endif
  return targets;
}

SimdTarget simd_target() { return chosen_target(); }

ScopedSimdTarget::ScopedSimdTarget(SimdTarget target)
    : previous_(std::exchange(chosen_target(), target)) {}

ScopedSimdTarget::~ScopedSimdTarget() { chosen_target() = previous_; }

}  // namespace trueshape::cpu
