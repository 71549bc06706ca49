// Which nodes of a graph run on the GPU.
#pragma once

#include <map>
#include <string>
#include <unordered_set>

#include "core/ir/graph.h"

namespace trueshape::gpu {

struct Limits {
  // Of one buffer. The default is what every device grants.
  int64_t buffer_bytes = int64_t{128} << 20;
  // Work on fewer elements is not worth taking to the GPU, unless it is a product.
  int64_t fewest_elements = 16384;

  bool operator==(const Limits&) const = default;
};

// For each of the user's layers or nodes that has work left on the CPU, why.
using Reasons = std::map<std::string, std::string_view>;

struct Placement {
  std::unordered_set<const Node*> on_gpu;
  Reasons reasons;
};

// Only nodes of the main block with static shapes go to the GPU.
Placement place(Graph& graph, const Limits& limits);

// Reorders the main block so that work changes sides as seldom as it can, since the CPU waits about
// a millisecond for whatever it reads back. What the CPU does keeps its order.
void gather_sides(Graph& graph, const Placement& placement);

}  // namespace trueshape::gpu
