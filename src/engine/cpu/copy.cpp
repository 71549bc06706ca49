#include "engine/cpu/copy.h"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/copy.cpp"
#include "engine/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace trueshape::cpu::HWY_NAMESPACE {
namespace {

// Each round moves the even elements to the first half of the square and the odd ones to the
// second. That rotates the bits of an element's index by one, until row and column have changed
// places.
HWY_INLINE void transpose_square([[maybe_unused]] Vector (&square)[kLanes]) {
#if HWY_TARGET != HWY_SCALAR
  TRUESHAPE_UNROLL
  for (int round = 0; (1 << round) < kLanes; ++round) {
    Vector dealt[kLanes];
    TRUESHAPE_UNROLL
    for (int i = 0; i < kLanes / 2; ++i) {
      dealt[i] = hn::ConcatEven(kFloats, square[2 * i + 1], square[2 * i]);
      dealt[kLanes / 2 + i] = hn::ConcatOdd(kFloats, square[2 * i + 1], square[2 * i]);
    }
    TRUESHAPE_UNROLL
    for (int i = 0; i < kLanes; ++i) square[i] = dealt[i];
  }
#endif
}

void copy_transposed(View source, int64_t rows, int64_t columns, float* to, int64_t to_stride) {
  for (int64_t row = 0; row < rows; row += kLanes) {
    const FirstLanes down(std::min(kLanes, rows - row));
    for (int64_t column = 0; column < columns; column += kLanes) {
      const FirstLanes across(std::min(kLanes, columns - column));
      Vector square[kLanes];
      TRUESHAPE_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        square[i] = column + i < columns
                        ? down.load(source.data + row + (column + i) * source.column_stride)
                        : zeros();
      }
      transpose_square(square);
      TRUESHAPE_UNROLL
      for (int i = 0; i < kLanes; ++i) {
        if (row + i < rows) across.store(square[i], to + (row + i) * to_stride + column);
      }
    }
  }
}

void copy_one_by_one(View source, int64_t rows, int64_t columns, float* to, int64_t to_stride) {
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      std::memcpy(to + row * to_stride + column, source.at(row, column).data, sizeof(float));
    }
  }
}

void copy_rows(View source, int64_t rows, int64_t columns, const float* scales, float* to,
               int64_t to_stride) {
  if (source.column_stride != 1) {
    (source.row_stride == 1 ? copy_transposed : copy_one_by_one)(source, rows, columns, to,
                                                                 to_stride);
    if (!scales) return;
    source = {to, to_stride};
  }
  if (!scales && source.row_stride == columns && to_stride == columns) {
    std::copy_n(source.data, rows * columns, to);
    return;
  }
  for (int64_t row = 0; row < rows; ++row, to += to_stride) {
    const float* from = source.data + row * source.row_stride;
    for_each_vector(columns, [&](int64_t i, auto lanes) HWY_ATTR {
      const Vector value = lanes.load(from + i);
      lanes.store(scales ? value * lanes.load(scales + i) : value, to + i);
    });
  }
}

}  // namespace
}  // namespace trueshape::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace trueshape::cpu {

void copy_rows(View source, int64_t rows, int64_t columns, const float* scales, float* to,
               int64_t to_stride) {
  TRUESHAPE_DISPATCH(copy_rows)(source, rows, columns, scales, to, to_stride);
}

}  // namespace trueshape::cpu
#endif
