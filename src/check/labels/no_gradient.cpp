#include "check/labels/no_gradient.h"

#include <ranges>
#include <unordered_set>

#include "core/autodiff/gradients.h"
#include "core/base/places.h"

namespace trueshape::train {
namespace {

Values operands_of(const Node& node) {
  Values operands = node.inputs;
  for (const Block& block : node.blocks)
    std::ranges::copy(autodiff::captures(block), std::back_inserter(operands));
  return operands;
}

bool stops_gradients(const Node& node) {
  using enum ops::Unary::Function;
  const auto* unary = node.as<ops::Unary>();
  if (unary != nullptr &&
      std::ranges::count(std::array{kFloor, kCeil, kRound, kSign}, unary->function) > 0)
    return true;
  return node.as<ops::StopGradient>() != nullptr ||
         std::ranges::none_of(node.output_info, [](const ValueInfo& fact) {
           return is_float(fact.type.dtype) || fact.type.dtype == DType::kList;
         });
}

// The nodes that the loss depends on, in order.
std::vector<const Node*> ancestors_of(Value loss) {
  std::unordered_set<const Node*> needed = {&loss.node()};
  std::vector<const Node*> ancestors;
  for (const Node* node : loss.graph().main().nodes | std::views::reverse) {
    if (!needed.contains(node)) continue;
    ancestors.push_back(node);
    for (const Value operand : operands_of(*node)) needed.insert(&operand.node());
  }
  std::ranges::reverse(ancestors);
  return ancestors;
}

// The last node that blocks the gradient on a path from `weight` to the loss, or null if none does.
const Node* find_cut(Value weight, std::span<const Node* const> ancestors) {
  std::unordered_set<const Node*> reached = {&weight.node()};
  const Node* cut = nullptr;
  for (const Node* node : ancestors) {
    const auto is_reached = [&](Value operand) { return reached.contains(&operand.node()); };
    if (std::ranges::none_of(operands_of(*node), is_reached)) continue;
    if (stops_gradients(*node)) {
      cut = node;
    } else {
      reached.insert(node);
    }
  }
  return cut;
}

std::string list_weights(std::span<const std::string> names) {
  constexpr size_t kMostShown = 3;
  const std::span shown = names.first(std::min(names.size(), kMostShown));
  const std::string rest =
      names.size() > kMostShown ? fmt::format(" and {} more", names.size() - kMostShown) : "";
  return fmt::format("`{}`{}", fmt::join(shown, "`, `"), rest);
}

}  // namespace

std::vector<Finding> explain_missing_gradients(const StepGraph& step) {
  const std::vector<Weight>& weights = step.forward.weights;
  const auto trained = std::ranges::count(weights, true, &Weight::is_trained);
  if (trained == 0) {
    return {{.code = Code::kNoGradient,
             .message = weights.empty() ? "the model has no weights to train"
                                        : "all of the model's weights are frozen",
             .at = "loss",
             .cause = step.forward.program.outputs().front().name}};
  }
  if (step.unreached.empty()) return {};
  const Graph& graph = step.graph();
  const std::vector<const Node*> ancestors = ancestors_of(step.loss);
  struct Group {
    const Node* cut = nullptr;
    std::vector<std::string> names;
  };
  std::map<OriginId, Group> groups;
  for (const size_t index : step.unreached) {
    const Node* cut = find_cut(weights[index].value, ancestors);
    Group& group = groups[cut ? cut->origin : 0];
    group.cut = cut;
    group.names.push_back(graph.variables()[weights[index].variable].key);
  }

  std::vector<Finding> findings;
  for (const auto& [id, group] : groups | std::views::reverse) {
    const Origin& origin = graph.origins()[id];
    Finding& finding = findings.emplace_back(Finding{
        .code = Code::kNoGradient,
        .severity = std::ssize(step.unreached) == trained ? Severity::kError : Severity::kWarning,
        .message = fmt::format("no loss depends on {}, so training cannot change that",
                               list_weights(group.names)),
        .at = group.names.front(),
        .cause = group.names.front()});
    if (!group.cut) continue;
    finding.message = fmt::format(
        "no gradient reaches {}: the only way to the loss is through the {} in `{}`, which has "
        "none",
        list_weights(group.names), group.cut->op->name(), origin.name);
    set_cause(finding, Place::Kind::kLayer, origin.name, origin.op);
    finding.trace = {{origin.name, origin.op, reported(group.cut->output_info.front().type.shape)}};
  }
  return findings;
}

}  // namespace trueshape::train
