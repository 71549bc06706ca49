#include "check/samples/tensor_difference.h"

#include <algorithm>
#include <cmath>

#include "core/base/elements.h"

namespace trueshape::checking {
namespace {

double magnitude_at(const Tensor& tensor, int64_t index) {
  return tensor.dtype() == DType::kComplex64 ? std::abs(load<Complex>(tensor, index))
                                             : std::abs(load<double>(tensor, index));
}

double largest_finite(const Tensor& tensor) {
  double largest = 0;
  for (int64_t i = 0; i < tensor.size(); ++i) {
    if (const double size = magnitude_at(tensor, i); std::isfinite(size))
      largest = std::max(largest, size);
  }
  return largest;
}

double distance_at(const Tensor& a, const Tensor& b, int64_t index) {
  if (a.dtype() == DType::kComplex64 && b.dtype() == DType::kComplex64) {
    return std::abs(load<Complex>(a, index) - load<Complex>(b, index));
  }
  const auto x = load<double>(a, index);
  const auto y = load<double>(b, index);
  if (x == y || (std::isnan(x) && std::isnan(y))) return 0;
  return std::isnan(x - y) ? HUGE_VAL : std::abs(x - y);
}

bool are_comparable(const Tensor& a, const Tensor& b) {
  return a.extents() == b.extents() && is_plain(a.dtype()) == is_plain(b.dtype());
}

// Whether rows [begin, end) of `b` are a permutation of the same rows of `a`.
bool have_same_rows(const Tensor& a, const Tensor& b, int64_t begin, int64_t end,
                    double tolerance) {
  std::vector<bool> is_taken(end - begin);
  for (int64_t row = begin; row < end; ++row) {
    int64_t other = begin;
    while (other < end && (is_taken[other - begin] ||
                           !agree(a.rows(row, row + 1), b.rows(other, other + 1), tolerance))) {
      ++other;
    }
    if (other == end) return false;
    is_taken[other - begin] = true;
  }
  return true;
}

}  // namespace

double relative_difference(const Tensor& a, const Tensor& b) {
  if (!are_comparable(a, b)) return HUGE_VAL;
  if (!is_plain(a.dtype())) {
    return std::ranges::equal(a.values<std::string>(), b.values<std::string>()) ? 0 : HUGE_VAL;
  }
  double distance = 0;
  for (int64_t i = 0; i < a.size(); ++i) distance = std::max(distance, distance_at(a, b, i));
  if (distance == 0 || std::isinf(distance)) return distance;
  return distance / std::max(largest_finite(a), largest_finite(b));
}

bool agree(const Tensor& a, const Tensor& b, double tolerance) {
  if (!are_comparable(a, b)) return false;
  const bool is_exact =
      !is_float(a.dtype()) && !is_float(b.dtype()) && a.dtype() != DType::kComplex64;
  // Comparing a few evenly spaced elements first rejects nearly all unrelated tensors cheaply.
  constexpr int64_t kSampledElements = 256;
  if (is_plain(a.dtype()) && a.size() > 16 * kSampledElements) {
    double distance = 0;
    double largest = 0;
    for (int64_t i = 0; i < a.size(); i += (a.size() / kSampledElements) | 1) {
      distance = std::max(distance, distance_at(a, b, i));
      largest = std::max({largest, magnitude_at(a, i), magnitude_at(b, i)});
    }
    if (distance > std::max(0.25, tolerance) * largest) return false;
  }
  return relative_difference(a, b) <= (is_exact ? 0 : tolerance);
}

bool differ_only_in_ties(const Tensor& a, const Tensor& b, const Tensor& scores, double tolerance) {
  const Extents& leading = scores.extents();
  if (!are_comparable(a, b) || !is_float(scores.dtype()) || scores.size() < 2 ||
      a.rank() < scores.rank() ||
      !std::equal(leading.begin(), leading.end(), a.extents().begin())) {
    return false;
  }
  const Extents as_rows = {scores.size(), a.size() / scores.size()};
  const double gap = tolerance * largest_finite(scores);
  for (int64_t begin = 0, end = 1; begin < scores.size(); begin = end++) {
    const auto is_tied = [&](int64_t row) {
      return std::abs(load<double>(scores, row) - load<double>(scores, begin)) <= gap;
    };
    while (end % scores.extent(-1) != 0 && is_tied(end)) ++end;
    if (!have_same_rows(a.reshaped(as_rows), b.reshaped(as_rows), begin, end, tolerance))
      return false;
  }
  return true;
}

}  // namespace trueshape::checking
