// Demands that come from strides and padding are periodic in a size, and those from flattening are
// monotonic. So trying sizes finds what they amount to, however tangled their expressions are.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/base/function_ref.h"

namespace trueshape::checking {

// The sizes from `lowest` to `highest` that leave one of `remainders` when divided by `period`.
struct SizePattern {
  bool contains(int64_t size) const;
  // "h % 16 == 0", "h >= 71". None if all sizes belong.
  std::vector<std::string> statements(std::string_view name) const;

  int64_t lowest = 1;
  std::optional<int64_t> highest;
  int64_t period = 1;
  std::vector<int64_t> remainders;
};

// The pattern of the positive sizes that `admits`, if there are any and they have one.
std::optional<SizePattern> find_pattern(FunctionRef<bool(int64_t)> admits);

}  // namespace trueshape::checking
