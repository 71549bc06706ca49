#include "core/base/integers.h"

#include <algorithm>

#include "core/base/fail.h"

namespace trueshape {

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(Code::kBadFile, "the size {} + {} does not fit in 64 bits", a, b);
  }
  return sum;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(Code::kBadFile, "the size {} * {} does not fit in 64 bits", a, b);
  }
  return product;
}

int64_t element_count(std::span<const int64_t> extents) {
  int64_t count = 1;
  bool is_empty = false;
  for (const int64_t extent : extents) {
    if (extent < 0) fail(Code::kBadFile, "the shape {} has a negative size", extents);
    count = checked_multiply(count, std::max<int64_t>(extent, 1));
    is_empty |= extent == 0;
  }
  return is_empty ? 0 : count;
}

}  // namespace trueshape
