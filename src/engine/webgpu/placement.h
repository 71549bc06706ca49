// Which nodes of a graph run on the GPU.
#pragma once

#include <map>
#include <string>
#include <unordered_set>

#include "core/ir/graph.h"

namespace trueshape::webgpu {

struct Limits {
  // The size limit of one buffer. The default is what every device allows.
  int64_t buffer_bytes = int64_t{128} << 20;
  // Work on fewer elements is not worth taking to the GPU, unless it is a product.
  int64_t fewest_elements = 16384;

  bool operator==(const Limits&) const = default;
};

// Maps each of the user's layers or nodes that has work left on the CPU to the reason for that.
using CpuReasons = std::map<std::string, std::string_view>;

struct Placement {
  std::unordered_set<const Node*> on_gpu;
  CpuReasons reasons;
};

// Only nodes of the main block with static shapes go to the GPU.
Placement place(Graph& graph, const Limits& limits);

// Reorders the main block so that work moves between CPU and GPU as seldom as possible, since each
// read back takes about a millisecond. The CPU's nodes keep their order.
void group_by_device(Graph& graph, const Placement& placement);

}  // namespace trueshape::webgpu
