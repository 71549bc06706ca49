#include <algorithm>
#include <map>

#include "core/ir/rewrite.h"
#include "engine/passes/fusion/formulas.h"
#include "engine/passes/training/training.h"

namespace trueshape::passes {
namespace {

bool is_backward(const Node& node) {
  return node.graph->origins()[node.origin].phase == Origin::Phase::kGradient;
}

bool is_formula(Node& node) { return is_replaceable(node) && fits_in_formula(node); }

class Recomputer {
 public:
  explicit Recomputer(const Graph& graph) : uses_(graph), known_values_(graph.value_count()) {}

  std::optional<Values> operator()(Node& node) {
    if (!is_backward(node) || !is_formula(node)) return std::nullopt;
    // Each layer's gradient gets its own copies, so that they can be fused into its chains.
    if (std::exchange(origin_, node.origin) != node.origin) copies_.clear();
    Values inputs = node.inputs;
    for (Value& input : inputs) input = recomputed(input, kMostSteps);
    if (inputs == node.inputs) return std::nullopt;
    return node.graph->add(node.op, std::move(inputs)).outputs();
  }

 private:
  static constexpr int kMostSteps = 8;

  // Whether `value` is an intermediate of an activation: an elementwise function of one tensor,
  // which the forward pass would not store if the backward pass did not read it.
  bool is_inside_activation(Value value) const {
    Node& node = value.node();
    if (value.id() >= known_values_ || is_backward(node) || !is_formula(node)) return false;
    const Value tensor = *std::ranges::max_element(
        node.inputs, {}, [](Value input) { return !has_one_element(input); });
    const std::vector<Use>& uses = uses_.of(value);
    return std::ranges::all_of(
               node.inputs, [&](Value input) { return input == tensor || input.is_constant(); }) &&
           std::ranges::all_of(uses, [](Use use) { return use && is_formula(*use.node); }) &&
           std::ranges::count_if(uses, [](Use use) { return !is_backward(*use.node); }) == 1;
  }

  Value recomputed(Value value, int steps) {
    if (steps == 0 || !is_inside_activation(value)) return value;
    Value& copy = copies_[value.id()];
    if (copy) return copy;
    Values inputs = value.node().inputs;
    for (Value& input : inputs) input = recomputed(input, steps - 1);
    return copy = value.graph().add(value.node().op, std::move(inputs)).output();
  }

  Uses uses_;
  int known_values_;
  OriginId origin_ = 0;
  std::map<int, Value> copies_;
};

}  // namespace

void recompute_activations(Graph& graph) {
  const auto is_gradient = [](const Origin& origin) {
    return origin.phase == Origin::Phase::kGradient;
  };
  if (std::ranges::none_of(graph.origins(), is_gradient)) return;
  Recomputer recomputer(graph);
  if (rewrite(graph, [&](Node& node) { return recomputer(node); })) remove_dead_nodes(graph);
}

}  // namespace trueshape::passes
