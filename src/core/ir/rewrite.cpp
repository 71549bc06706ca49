#include "core/ir/rewrite.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "core/ir/builtin_ops.h"

namespace trueshape {
namespace {

class Rewriter {
 public:
  Rewriter(Graph& graph, FunctionRef<std::optional<Values>(Node&)> rule)
      : graph_(graph), rule_(rule), replacements_(graph.value_count()) {}

  bool changed() const { return changed_; }

  void run(Block& block) {
    for (Node* node : std::exchange(block.nodes, {})) {
      redirect(node->inputs);
      for (Block& inner : node->blocks) run(inner);
      const Graph::Cursor cursor(graph_, block, node->origin);
      const size_t first_added = block.nodes.size();
      // A node that defines a size must stay, since shapes refer to it.
      std::optional<Values> outputs = node->definitions.empty() ? rule_(*node) : std::nullopt;
      // The rule may have taken operands from a later node, whose inputs are not redirected yet.
      for (Node* added : block.nodes | std::views::drop(first_added)) redirect(added->inputs);
      if (!outputs) {
        block.nodes.push_back(node);
        continue;
      }
      changed_ = true;
      redirect(*outputs);
      std::ranges::copy(*outputs, replacements_.begin() + node->first_value);
    }
    redirect(block.results);
  }

 private:
  void redirect(Values& values) const {
    for (Value& value : values) {
      const bool is_old = value.id() < std::ssize(replacements_);
      if (is_old && replacements_[value.id()]) value = replacements_[value.id()];
    }
  }

  Graph& graph_;
  FunctionRef<std::optional<Values>(Node&)> rule_;
  Values replacements_;
  bool changed_ = false;
};

bool has_effect(const Node& node) {
  return node.op->purity() == Op::Purity::kEffect ||
         std::ranges::any_of(node.blocks, [](const Block& block) {
           return std::ranges::any_of(block.nodes, [](const Node* n) { return has_effect(*n); });
         });
}

void sweep(Block& block, std::vector<bool>& used) {
  for (const Value result : block.results) used[result.id()] = true;
  for (Node*& node : block.nodes | std::views::reverse) {
    const auto outputs = used.begin() + node->first_value;
    const bool needed = std::any_of(outputs, outputs + node->output_count(), std::identity()) ||
                        !node->definitions.empty() || node->as<Parameter>() != nullptr ||
                        has_effect(*node);
    if (!needed) {
      node = nullptr;
      continue;
    }
    if (node->output_count() > 0 && node->output().is_constant()) continue;
    for (const Value input : node->inputs) used[input.id()] = true;
    for (Block& inner : node->blocks | std::views::reverse) sweep(inner, used);
  }
  std::erase(block.nodes, nullptr);
}

}  // namespace

bool rewrite(Graph& graph, FunctionRef<std::optional<Values>(Node&)> rule) {
  Rewriter rewriter(graph, rule);
  rewriter.run(graph.main());
  return rewriter.changed();
}

void remove_dead_nodes(Graph& graph) {
  std::vector<bool> used(graph.value_count());
  sweep(graph.main(), used);
}

void for_each_node(const Block& block, FunctionRef<void(Node&)> visit) {
  for (Node* node : block.nodes) {
    visit(*node);
    for (const Block& inner : node->blocks) for_each_node(inner, visit);
  }
}

}  // namespace trueshape
