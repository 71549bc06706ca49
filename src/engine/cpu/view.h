#pragma once

#include <cstdint>

namespace trueshape::cpu {

// A matrix of floats to read. A stride of zero repeats a row or a column.
struct View {
  const float* data = nullptr;
  int64_t row_stride = 0;
  int64_t column_stride = 1;

  View at(int64_t row, int64_t column) const {
    return {data + row * row_stride + column * column_stride, row_stride, column_stride};
  }
  View transposed() const { return {data, column_stride, row_stride}; }
};

}  // namespace trueshape::cpu
