#pragma once

#include <functional>
#include <vector>

#include "engine/cpu/workspace.h"
#include "engine/passes/matching.h"

namespace trueshape::passes {

// The state that the matchers share: which nodes are taken, and what will replace them. The graph
// does not change until apply() is called.
class Fusion {
 public:
  explicit Fusion(Graph& graph);

  int value_count() const { return graph_.value_count(); }
  const Uses& uses() const { return uses_; }
  // The replaceable nodes, in the order that they run.
  const std::vector<Node*>& nodes() const { return nodes_; }

  // Whether the node is replaceable and no matcher has taken it.
  bool is_free(const Node& node) const {
    return node.output_count() > 0 && free_[node.first_value];
  }
  void take(const Node& node) { free_[node.first_value] = false; }

  // The only use of `value`, if its node is free.
  Use free_use(Value value) const;
  // The node that computes the input, if that is free and nothing else reads it.
  Node* free_source(Use use) const;

  // Schedules a replacement. `build` adds nodes at the position of `last` and returns the value
  // that replaces its first output; its other outputs must be unused. The new nodes are reported
  // under the origin of `principal`.
  void replace(Value last, const Node& principal, std::function<Value()> build);

  // Makes the replacements, and gives each node that is still free a tuned op of its own.
  void apply();

 private:
  struct Replacement {
    OriginId origin = 0;
    std::function<Value()> build;
  };

  Graph& graph_;
  Uses uses_;
  std::vector<Node*> nodes_;
  // Both are indexed by the id of a node's first output.
  std::vector<bool> free_;
  std::vector<Replacement> replacements_;
};

Values values_of(const std::vector<Use>& uses);

}  // namespace trueshape::passes
