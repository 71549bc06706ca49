#include "core/symbolic/interval.h"

#include <algorithm>
#include <cstdlib>

#include "core/base/integers.h"

namespace trueshape {
namespace {

constexpr int64_t kUnbounded = Interval::kUnbounded;

// Adds two bounds. `unbounded` is the infinity for this end of the interval, and is the result if
// either bound is infinite or the sum overflows.
int64_t add_ends(int64_t a, int64_t b, int64_t unbounded) {
  int64_t sum = 0;
  if (a == unbounded || b == unbounded || __builtin_add_overflow(a, b, &sum)) return unbounded;
  return std::max(sum, -kUnbounded);
}

int64_t multiply_ends(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return (a < 0) == (b < 0) ? kUnbounded : -kUnbounded;
  return std::max(product, -kUnbounded);
}

int64_t divide_end(int64_t a, int64_t b) {
  return a == kUnbounded || a <= -kUnbounded ? a : floor_div(a, b);
}

}  // namespace

Interval operator+(Interval a, Interval b) {
  return {add_ends(a.low, b.low, -kUnbounded), add_ends(a.high, b.high, kUnbounded)};
}

Interval operator*(Interval a, Interval b) {
  const auto [low, high] =
      std::minmax({multiply_ends(a.low, b.low), multiply_ends(a.low, b.high),
                   multiply_ends(a.high, b.low), multiply_ends(a.high, b.high)});
  return {low, high};
}

Interval floor_div(Interval a, Interval b) {
  if (b.low < 0 || b.high < 1) return {};
  const int64_t smallest = std::max<int64_t>(b.low, 1);
  const Interval quotient = {divide_end(a.low, a.low < 0 ? smallest : b.high),
                             divide_end(a.high, a.high < 0 ? b.high : smallest)};
  return b.low == 0 ? hull(quotient, {0, 0}) : quotient;
}

Interval hull(Interval a, Interval b) { return {std::min(a.low, b.low), std::max(a.high, b.high)}; }

}  // namespace trueshape
