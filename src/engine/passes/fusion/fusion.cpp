#include "engine/passes/fusion/fusion.h"

#include "core/ir/rewrite.h"
#include "core/ops/math/unary.h"
#include "engine/passes/training/training.h"
#include "engine/passes/tuned/single_ops.h"

namespace trueshape::passes {
namespace {

std::optional<TunedOp> tune_alone(Node& node) {
  if (node.as<ops::Cast>()) return tune_cast(node.inputs[0].dtype(), node.output().dtype());
  if (std::optional<TunedOp> op = tune_movement(node)) return op;
  if (std::optional<TunedOp> op = tune_gradient(node)) return op;
  if (std::optional<TunedOp> op = tune_gather_or_random(node)) return op;
  return tune_arithmetic(node);
}

}  // namespace

Fusion::Fusion(Graph& graph)
    : graph_(graph), uses_(graph), free_(graph.value_count()), replacements_(graph.value_count()) {
  for_each_node(graph.main(), [&](Node& node) {
    if (!is_replaceable(node)) return;
    nodes_.push_back(&node);
    free_[node.first_value] = true;
  });
}

Use Fusion::free_use(Value value) const {
  const Use use = uses_.only(value);
  return use && is_free(*use.node) ? use : Use();
}

Node* Fusion::free_source(Use use) const {
  Node& source = use.value().node();
  return is_free(source) && uses_.only(use.value()) ? &source : nullptr;
}

void Fusion::replace(Value last, const Node& principal, std::function<Value()> build) {
  replacements_[last.node().first_value] = {principal.origin, std::move(build)};
}

void Fusion::apply() {
  rewrite(graph_, [&](Node& node) -> std::optional<Values> {
    if (node.output_count() == 0) return std::nullopt;
    if (const Replacement& replacement = replacements_[node.first_value]; replacement.build) {
      const Value result = replacement.build();
      result.node().origin = replacement.origin;
      return Values{result};
    }
    std::optional<TunedOp> op = is_free(node) ? tune_alone(node) : std::nullopt;
    if (!op) return std::nullopt;
    return Values{add_tuned(std::move(*op), node.inputs, node.output())};
  });
  remove_dead_nodes(graph_);
}

Values values_of(const std::vector<Use>& uses) {
  Values values;
  for (const Use use : uses) values.push_back(use.value());
  return values;
}

}  // namespace trueshape::passes
