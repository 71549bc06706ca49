// Demands that come from strides and padding are periodic in a size, and those from flattening are
// monotonic. So trying many sizes reveals a simple pattern, however complex the expressions are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/function_ref.h"

namespace trueshape::checking {

// The sizes from `lowest` to `highest` that leave one of `remainders` when divided by `period`.
struct SizePattern {
  bool contains(int64_t size) const;
  // The pattern as text, such as "h % 16 == 0" and "h >= 71". Empty if it contains every size.
  std::vector<std::string> statements(std::string_view name) const;

  int64_t lowest = 1;
  std::optional<int64_t> highest;
  int64_t period = 1;
  std::vector<int64_t> remainders;
};

// The pattern of the positive sizes that `admits` accepts. Empty if there are none, or no pattern.
std::optional<SizePattern> find_pattern(FunctionRef<bool(int64_t)> admits);

}  // namespace trueshape::checking
