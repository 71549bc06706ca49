#pragma once

#include <cstdint>
#include <limits>

namespace trueshape {

// The values that an integer may take, both ends included. Arithmetic saturates at kUnbounded.
struct Interval {
  static constexpr int64_t kUnbounded = std::numeric_limits<int64_t>::max();

  int64_t low = -kUnbounded;
  int64_t high = kUnbounded;

  bool contains(int64_t value) const { return low <= value && value <= high; }
};

Interval operator+(Interval a, Interval b);
Interval operator*(Interval a, Interval b);
Interval floor_div(Interval a, Interval b);
Interval hull(Interval a, Interval b);

}  // namespace trueshape
