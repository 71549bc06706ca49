#pragma once

#include <vector>

#include "engine/cpu/formula.h"
#include "engine/passes/fusion/fusion.h"

namespace trueshape::passes {

// Groups the elementwise nodes that no matcher has taken into chains, each of which one formula can
// compute. All nodes of a chain have the same shape, and only the last is read from outside it.
class Chains {
 public:
  using Chain = std::vector<Node*>;  // in the order that they run

  // No chain reads more than `most_tensors` values other than constant numbers.
  explicit Chains(Fusion& fusion, int most_tensors = cpu::Formula::kMaxInputs);

  const Fusion& fusion() const { return fusion_; }
  const std::vector<Chain>& all() const { return chains_; }

  // The chain that holds every use of `value`, if there is one.
  Chain* sole_reader(Value value);

  // Replaces each chain that no other op has absorbed by a tuned op of its own.
  void fuse_remaining();

 private:
  static constexpr int kNone = -1;

  int sole_reader_index(Value value) const;

  Fusion& fusion_;
  std::vector<Chain> chains_;
  std::vector<int> chain_of_;  // by the id of a node's output
};

}  // namespace trueshape::passes
