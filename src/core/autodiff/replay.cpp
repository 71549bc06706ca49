#include "core/autodiff/replay.h"

#include <unordered_map>

#include "core/ir/builtin_ops.h"
#include "core/ops/array/source.h"

namespace trueshape::autodiff {
namespace {

class Copier {
 public:
  explicit Copier(Graph& graph) : graph_(graph) {}

  void substitute(Inputs from, Inputs to) {
    for (size_t i = 0; i < to.size(); ++i) copies_[from[i].id()] = to[i];
  }

  Block copy(const Block& block) {
    Block listing;
    for (Node* node : block.nodes) {
      if (node->output_count() == 0 || copies_.contains(node->first_value)) continue;
      listing.nodes.push_back(&copy(*node));
      substitute(node->outputs(), listing.nodes.back()->outputs());
    }
    listing.results = copies_of(block.results);
    return listing;
  }

 private:
  Node& copy(const Node& node) {
    if (const auto* parameter = node.as<Parameter>())
      return graph_.parameter(parameter->type).node();
    if (node.as<ops::Random>()) {
      fail(Code::kUnsupportedOp,
           "the gradient of a branch or loop that draws random numbers is not supported");
    }
    std::vector<Block> blocks;
    for (const Block& inner : node.blocks) {
      blocks.push_back(graph_.build_block([&] { return copy(inner).results; }));
      blocks.back().always_fails = inner.always_fails;
    }
    return graph_.add(node.op, copies_of(node.inputs), std::move(blocks));
  }

  Values copies_of(Values values) const {
    for (Value& value : values) {
      if (const auto found = copies_.find(value.id()); found != copies_.end())
        value = found->second;
    }
    return values;
  }

  Graph& graph_;
  std::unordered_map<int, Value> copies_;
};

}  // namespace

Block replay(Graph& graph, const Block& block, Inputs arguments) {
  Copier copier(graph);
  copier.substitute(block.parameters, arguments);
  return copier.copy(block);
}

}  // namespace trueshape::autodiff
