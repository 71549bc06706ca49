#include "check/targets/size_limits.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace trueshape::targets {
namespace {

constexpr int64_t kLargeSize = 4096;
// No tensor has an axis this long.
constexpr int64_t kEndlessSize = int64_t{1} << 40;

std::vector<SymbolId> symbols_in(const Shape& sizes) {
  std::vector<SymbolId> symbols;
  for (const Dim& size : sizes) size.collect_symbols(symbols);
  return symbols;
}

}  // namespace

SizeLimits::SizeLimits(const Program& program)
    : symbols_(program.graph().symbols()), is_of_input_(symbols_.count()) {
  for (const Input& input : program.inputs()) {
    if (input.value.is_opaque()) continue;
    for (const SymbolId id : symbols_in(input.value.shape())) is_of_input_[id] = true;
  }
}

double SizeLimits::value_at(const Dim& size, int64_t free_size) const {
  try {
    return static_cast<double>(size.evaluate(Extents(symbols_.count(), free_size)));
  } catch (const Error&) {
    return HUGE_VAL;
  }
}

double SizeLimits::at_large_sizes(const Dim& size) const { return value_at(size, kLargeSize); }

int64_t SizeLimits::common_factor(const Dim& size) const {
  int64_t factor = 0;
  for (const int64_t free_size : {1, 2, 3, 61, 64, 127, 331, 1021}) {
    const double value = value_at(size, free_size);
    if (std::abs(value) < kEndlessSize) factor = std::gcd(factor, static_cast<int64_t>(value));
  }
  return factor > 1 && floor_div(size, factor) * factor == size ? factor : 1;
}

// The largest size that meets a limit with one symbol, or nothing if the product is not monotonic.
// Strides and padding have short periods, so testing the first sizes is enough to tell.
std::optional<int64_t> SizeLimits::largest_size_within(const Limit& limit) const {
  const auto product_at = [&](int64_t free_size) {
    double product = 1;
    for (const Dim& factor : limit.factors) product *= std::max(value_at(factor, free_size), 0.0);
    return product;
  };
  constexpr int64_t kLongestPeriod = 256;
  for (int64_t size = 1; !limit.product.as_symbol() && size <= kLongestPeriod; ++size) {
    if (product_at(size + 1) < product_at(size)) return std::nullopt;
  }
  int64_t within = 0;
  for (int64_t step = kEndlessSize; step > 0; step /= 2) {
    if (product_at(within + step) <= static_cast<double>(limit.most)) within += step;
  }
  return within;
}

bool SizeLimits::admits(const Shape& factors, int64_t most) {
  if (std::ranges::count(factors, Dim(0)) > 0) return true;
  const auto is_of_input = [&](SymbolId id) {
    return id < std::ssize(is_of_input_) && is_of_input_[id];
  };
  Limit limit{.most = most};
  for (const Dim& factor : factors) {
    if (!std::ranges::all_of(symbols_in({factor}), is_of_input)) continue;
    const int64_t number = factor.is_constant() ? std::abs(factor.value()) : common_factor(factor);
    limit.most /= number;
    if (!factor.is_constant()) limit.factors.push_back(floor_div(factor, number));
  }
  if (limit.most == 0 || limit.factors.empty()) return limit.most > 0;
  limit.product = product(limit.factors);
  if (provably_at_least(limit.most, limit.product)) return true;

  const auto is_known = [&](const Limit& known) {
    return known.product == limit.product && known.most <= limit.most;
  };
  if (std::ranges::any_of(limits_, is_known)) return true;
  const std::vector<SymbolId> symbols = symbols_in(limit.factors);
  if (const auto largest = symbols.size() == 1 ? largest_size_within(limit) : std::nullopt) {
    if (*largest == 0 || *largest >= kEndlessSize) return *largest > 0;
    limit = {{symbols_.dim(symbols[0])}, *largest, symbols_.dim(symbols[0])};
  }
  const auto same = std::ranges::find(limits_, limit.product, &Limit::product);
  if (same == limits_.end()) {
    limits_.push_back(std::move(limit));
  } else {
    same->most = std::min(same->most, limit.most);
  }
  return true;
}

// Each factor of `other` must pair with a distinct factor of `stricter` that is at least as large.
// If that factor is n times as large, as before a pooling, `other` may have a limit n times lower.
bool SizeLimits::implies(const Limit& stricter, const Limit& other) const {
  Shape unused = stricter.factors;
  int64_t most = stricter.most;
  for (const Dim& factor : other.factors) {
    const auto larger = std::ranges::find_if(
        unused, [&](const Dim& candidate) { return provably_at_least(candidate, factor); });
    if (larger == unused.end()) return false;
    const double ratio = at_large_sizes(*larger) / at_large_sizes(factor);
    const int64_t times = ratio >= 2 && ratio <= kLargeSize ? static_cast<int64_t>(ratio) : 1;
    if (provably_at_least(*larger, factor * times)) most /= times;
    unused.erase(larger);
  }
  return most <= other.most;
}

std::vector<std::string> SizeLimits::statements() const {
  std::vector<Limit> kept;
  for (const Limit& limit : limits_) {
    if (std::ranges::any_of(kept, [&](const Limit& old) { return implies(old, limit); })) continue;
    std::erase_if(kept, [&](const Limit& old) { return implies(limit, old); });
    kept.push_back(limit);
  }
  std::vector<std::string> said;
  for (const auto& [factors, most, product] : kept) {
    std::vector<std::string> spelt;
    for (const Dim& factor : factors) {
      const bool is_plain = factors.size() == 1 || factor.as_symbol();
      spelt.push_back(is_plain ? to_string(factor) : fmt::format("({})", factor));
    }
    said.push_back(fmt::format("{} <= {}", fmt::join(spelt, "*"), most));
  }
  return said;
}

}  // namespace trueshape::targets
