// Bounds the values of tensors that a graph computes only from its free sizes, such as counts and
// index grids.
#pragma once

#include <unordered_map>

#include "check/targets/size_limits.h"

namespace trueshape::targets {

class Magnitudes {
 public:
  Magnitudes(const Graph& graph, const SizeLimits& limits);

  // Bounds on the size-dependent numbers in `value`: no magnitude exceeds the largest bound. The
  // list is empty if there are no such numbers, and nullopt if they cannot be bounded.
  std::optional<Shape> of(Value value) const;

 private:
  std::optional<Shape> of_operand(Value value) const;
  std::optional<Shape> of_result(Node& node) const;
  Shape of_elements(const Elements& elements) const;

  const SizeLimits& limits_;
  // The bounds, by value id, of each value that depends on sizes but not on data.
  std::unordered_map<int, std::optional<Shape>> bounds_;
};

}  // namespace trueshape::targets
