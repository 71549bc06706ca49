// What the FFT's plan hands to its vector code.
#pragma once

#include <complex>
#include <cstdint>

namespace trueshape::cpu {

using Root = std::complex<float>;

// Complex numbers, with their parts kept apart.
struct Planes {
  static Planes at(float* memory, int64_t size) { return {memory, memory + size}; }
  Planes swapped() const { return {imaginary, real}; }

  float* real = nullptr;
  float* imaginary = nullptr;
};

// One pass, from [radix, groups, run] to [groups, radix, run].
struct FourierStage {
  Planes from;
  Planes to;
  int64_t radix = 0;
  int64_t groups = 0;
  int64_t run = 0;
  // Every `root_step`-th of these is a root of unity of the order radix * groups.
  const Root* roots = nullptr;
  int64_t root_step = 0;
};

}  // namespace trueshape::cpu
