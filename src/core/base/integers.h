// Integer arithmetic on sizes. Sizes come from files, so overflow is a finding, not a crash.
#pragma once

#include <cstdint>
#include <span>

namespace trueshape {

int64_t checked_add(int64_t a, int64_t b);
int64_t checked_multiply(int64_t a, int64_t b);

// The product of the extents. None may be negative, and no product of some of them may overflow.
int64_t element_count(std::span<const int64_t> extents);

// Rounds towards minus infinity, as Python's // does.
constexpr int64_t floor_div(int64_t a, int64_t b) {
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}
constexpr int64_t floor_mod(int64_t a, int64_t b) { return a - floor_div(a, b) * b; }
constexpr int64_t ceil_div(int64_t a, int64_t b) { return -floor_div(-a, b); }
constexpr int64_t round_up(int64_t a, int64_t multiple) { return ceil_div(a, multiple) * multiple; }

}  // namespace trueshape
