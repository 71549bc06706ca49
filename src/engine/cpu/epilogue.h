#pragma once

#include <cstdint>
#include <limits>
#include <span>

#include "engine/cpu/formula.h"

namespace trueshape::cpu {

// What a kernel does to its result, a matrix of pixels by channels, before that leaves the cache:
// formula(clamp(result + bias + residual)). All but the formula happens in registers.
struct Epilogue {
  const float* bias = nullptr;
  View residual;  // may be the output itself
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  const Formula* formula = nullptr;
  std::span<const View> operands;  // the formula's inputs after the first, which is the result
};

// Where a region of a result goes, and which region of the whole result it is.
struct Region {
  float* data = nullptr;
  int64_t stride = 0;
  int64_t row = 0;
  int64_t column = 0;

  // The region that begins `rows` and `columns` further on.
  Region at(int64_t rows, int64_t columns) const {
    return {data + rows * stride + columns, stride, row + rows, column + columns};
  }
};

// Runs the epilogue's formula, if it has one, on `region` in place.
void finish(const Epilogue& epilogue, const Region& region, int64_t rows, int64_t columns);

}  // namespace trueshape::cpu
