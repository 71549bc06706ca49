#include "core/autodiff/control.h"

#include "core/autodiff/gradients.h"
#include "core/autodiff/loop_gradient.h"
#include "core/autodiff/replay.h"
#include "core/ops/control/control.h"

namespace trueshape::autodiff {
namespace {

// Takes the same branch again, recomputes its results and differentiates them.
Values branch_gradient(Node& node, Inputs output_gradients, Inputs wanted) {
  std::vector<std::function<Values()>> branches;
  branches.reserve(node.blocks.size());
  for (const Block& block : node.blocks) {
    branches.emplace_back([&] {
      const Block again = replay(*node.graph, block, {});
      Values found = gradients(again, again.results, output_gradients, wanted);
      for (size_t i = 0; i < found.size(); ++i) {
        if (!found[i]) found[i] = zero_gradient(wanted[i]);
      }
      return found;
    });
  }
  return ops::branch(node.inputs[0], branches);
}

}  // namespace

Values control_gradient(Node& node, Inputs output_gradients, Inputs wanted) {
  if (node.as<ops::Branch>()) return branch_gradient(node, output_gradients, wanted);
  return loop_gradient(node, output_gradients, wanted);
}

}  // namespace trueshape::autodiff
