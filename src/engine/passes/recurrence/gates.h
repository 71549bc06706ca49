// The step of a Scan, restated gate by gate: each wide value becomes several that are as wide as a
// state, so that slices and concatenations vanish.
#pragma once

#include <map>
#include <optional>

#include "core/ir/graph.h"

namespace trueshape::passes {

struct GatedStep {
  // A gate that is read from a parameter of the step, from a constant or from an outer value.
  struct Source {
    Value whole;
    int64_t index = 0;
  };
  // A matrix product whose weights are the same in every step.
  struct Product {
    Values left;
    Value weights;
    bool is_transposed = false;
    Values gates;
  };

  int64_t rows = 0;
  int64_t units = 0;
  // Elementwise nodes, and parameters that stand for gates. They belong to no block of the graph.
  std::vector<Node*> nodes;
  std::map<int, Source> sources;    // by the id of the gate
  std::map<int, Product> products;  // by the id of its first gate
  std::vector<Values> results;
};

// Returns nothing unless the step has static shapes and consists only of products, elementwise ops,
// and slices and concatenations of whole gates.
std::optional<GatedStep> split_into_gates(const Node& scan);

}  // namespace trueshape::passes
