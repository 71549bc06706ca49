#include "check/size_pattern.h"

#include <algorithm>

#include "core/base/fail.h"

namespace trueshape::checking {
namespace {

// Every size up to this limit is tried. Larger sizes are probed in steps that double.
constexpr int64_t kTriedInFull = 2048;
constexpr int64_t kLargestTried = int64_t{1} << 20;

// The shortest period of `admitted` between two positions, if it repeats there at least twice.
std::optional<int64_t> shortest_period(const std::vector<bool>& admitted, int64_t first,
                                       int64_t last) {
  for (int64_t period = 1; 2 * period <= last - first + 2; ++period) {
    int64_t size = first;
    while (size + period <= last && admitted[size] == admitted[size + period]) ++size;
    if (size + period > last) return period;
  }
  return std::nullopt;
}

// The last admitted size of the form `good` + k * `period`, given that `bad` is not admitted.
int64_t bisect(FunctionRef<bool(int64_t)> admits, int64_t good, int64_t bad, int64_t period) {
  while (bad - good > period) {
    const int64_t middle = good + ((bad - good) / period / 2 * period);
    (admits(middle) ? good : bad) = middle;
  }
  return good;
}

// Looks beyond `last`, the highest size that is known to be admitted, for where the pattern ends.
std::optional<int64_t> find_end(FunctionRef<bool(int64_t)> admits, int64_t last, int64_t period) {
  for (int64_t leap = period; last < kLargestTried; last += leap, leap *= 2) {
    if (admits(last + leap)) continue;
    const int64_t end = bisect(admits, last, last + leap, period);
    int64_t highest = end + period - 1;
    while (!admits(highest)) --highest;
    return highest;
  }
  return std::nullopt;
}

// "h % 16 == 0", "h % 16 >= 13", "h % 8 in (0, 7)".
std::string describe_remainders(std::string_view name, const SizePattern& pattern) {
  const std::vector<int64_t>& all = pattern.remainders;
  const std::string subject = fmt::format("{} % {}", name, pattern.period);
  if (all.size() == 1) return fmt::format("{} == {}", subject, all.front());
  // A run of remainders that wraps around has one gap.
  const auto is_gap = [](int64_t a, int64_t b) { return b != a + 1; };
  const auto gap = std::ranges::adjacent_find(all, is_gap);
  if (all.size() > 4 && gap != all.end() && all.front() == 0 &&
      pattern.period - gap[1] == all.end() - gap - 1) {
    return fmt::format("({} + {}) % {} < {}", name, pattern.period - gap[1], pattern.period,
                       all.size());
  }
  if (all.size() == 2 || all.back() - all.front() >= std::ssize(all)) {
    return fmt::format("{} in ({})", subject, fmt::join(all, ", "));
  }
  if (all.front() == 0) return fmt::format("{} <= {}", subject, all.back());
  if (all.back() == pattern.period - 1) return fmt::format("{} >= {}", subject, all.front());
  return fmt::format("{} <= {} <= {}", all.front(), subject, all.back());
}

}  // namespace

bool SizePattern::contains(int64_t size) const {
  return size >= lowest && size <= highest.value_or(size) &&
         std::ranges::binary_search(remainders, size % period);
}

std::vector<std::string> SizePattern::statements(std::string_view name) const {
  if (highest == lowest) return {fmt::format("{} == {}", name, lowest)};
  std::vector<std::string> said;
  if (period > 1) said.push_back(describe_remainders(name, *this));
  // The remainders may imply the lower bound: 16 is the first size with h % 16 == 0.
  SizePattern unbounded = *this;
  unbounded.lowest = 1;
  int64_t implied = 1;
  while (!unbounded.contains(implied)) ++implied;
  if (implied < lowest) {
    said.push_back(highest ? fmt::format("{} <= {} <= {}", lowest, name, *highest)
                           : fmt::format("{} >= {}", name, lowest));
  } else if (highest) {
    said.push_back(fmt::format("{} <= {}", name, *highest));
  }
  return said;
}

std::optional<SizePattern> find_pattern(FunctionRef<bool(int64_t)> admits) {
  std::vector<bool> admitted(kTriedInFull + 1);
  int64_t first = 0;
  int64_t last = 0;
  for (int64_t size = 1; size <= kTriedInFull; ++size) {
    admitted[size] = admits(size);
    if (admitted[size]) last = size;
    if (first == 0) first = last;
  }
  if (first == 0) return std::nullopt;
  const std::optional<int64_t> period = shortest_period(admitted, first, last);
  if (!period) return std::nullopt;

  SizePattern pattern{.lowest = first, .period = *period};
  for (int64_t size = first; size < first + *period; ++size) {
    if (admitted[size]) pattern.remainders.push_back(size % *period);
  }
  std::ranges::sort(pattern.remainders);
  pattern.highest = last + *period > kTriedInFull ? find_end(admits, last, *period) : last;
  // A very long period looks like an upper bound, so check that no later size works.
  for (int64_t size = 1; pattern.highest && size <= kTriedInFull; ++size) {
    if (admits(*pattern.highest + size)) return std::nullopt;
  }
  return pattern;
}

}  // namespace trueshape::checking
