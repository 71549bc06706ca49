// How large the numbers get in tensors that a graph works out from its free sizes alone, as it does
// counts and grids of indices.
#pragma once

#include <unordered_map>

#include "check/targets/size_limits.h"

namespace trueshape::targets {

class Magnitudes {
 public:
  Magnitudes(const Graph& graph, const SizeLimits& limits);

  // No number in `value` that follows from free sizes is further from zero than the largest of
  // these. Empty if there is no such number, and nothing if they cannot be bounded.
  std::optional<Shape> of(Value value) const;

 private:
  std::optional<Shape> of_operand(Value value) const;
  std::optional<Shape> of_result(Node& node) const;
  Shape of_elements(const Elements& elements) const;

  const SizeLimits& limits_;
  // By id, for each value that depends on sizes and on no data.
  std::unordered_map<int, std::optional<Shape>> bounds_;
};

}  // namespace trueshape::targets
