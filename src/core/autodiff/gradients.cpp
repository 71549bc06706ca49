#include "core/autodiff/gradients.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "core/autodiff/control.h"
#include "core/autodiff/slice_gradients.h"
#include "core/ir/demands.h"
#include "core/ir/rewrite.h"
#include "core/ops/control/list_gradient.h"
#include "core/ops/math/binary.h"
#include "core/ops/math/reduce.h"

namespace trueshape::autodiff {
namespace {

class Backward {
 public:
  // Finds the nodes that the sources reach; no other needs a gradient.
  Backward(const Block& forward, Inputs sources) {
    for (const Value source : sources) active_.insert(source.id());
    for (Node* node : forward.nodes) {
      if (active_among(operands_of(*node)).empty()) continue;
      path_.push_back(node);
      for (const Value output : node->outputs()) {
        if (can_carry_gradient(output)) active_.insert(output.id());
      }
    }
  }

  Value gradient_of(Value value) const {
    const auto found = gradients_.find(value.id());
    return found == gradients_.end() ? Value() : found->second;
  }

  // The one place where broadcasting is undone, and where a gradient is proved to fit its value.
  void accumulate(Value value, Value gradient) {
    if (!gradient || !active_.contains(value.id())) return;
    if (value.dtype() == DType::kComplex64) {
      fail(Code::kUnsupportedOp, "gradients through complex numbers are not supported");
    }
    require_same_dtype(Values{value, gradient});
    gradient = ops::sum_to(gradient, value.shape());
    Value& total = gradients_[value.id()];
    total = total ? add_gradients(total, gradient) : gradient;
  }

  void run() {
    for (auto first = path_.rbegin(); first != path_.rend();) {
      Graph& graph = *(*first)->graph;
      const OriginId origin = (*first)->origin;
      const auto last = std::find_if(first, path_.rend(),
                                     [&](const Node* node) { return node->origin != origin; });
      const Origin& forward = graph.origins()[origin];
      graph.expand({.name = forward.name, .op = forward.op, .phase = Origin::Phase::kGradient},
                   [&] {
                     std::for_each(first, last, [&](Node* node) { differentiate(*node); });
                     return Values();
                   });
      first = last;
    }
  }

 private:
  Values active_among(const Values& values) const {
    Values active;
    for (const Value value : values) {
      if (active_.contains(value.id()) && std::ranges::count(active, value) == 0)
        active.push_back(value);
    }
    return active;
  }

  void differentiate(Node& node) {
    Values incoming;
    for (const Value output : node.outputs()) incoming.push_back(gradient_of(output));
    if (incoming == Values(incoming.size())) return;
    const bool is_plain_op = node.blocks.empty();
    const Values operands = is_plain_op ? node.inputs : active_among(operands_of(node));
    const Values outgoing = is_plain_op ? node.op->gradient(node, incoming)
                                        : control_gradient(node, incoming, operands);
    for (size_t i = 0; i < outgoing.size(); ++i) accumulate(operands[i], outgoing[i]);
  }

  std::unordered_set<int> active_;
  std::vector<Node*> path_;
  std::unordered_map<int, Value> gradients_;
};

}  // namespace

Values gradients(const Block& forward, Inputs outputs, Inputs output_gradients, Inputs sources) {
  Backward backward(forward, sources);
  for (size_t i = 0; i < outputs.size(); ++i) backward.accumulate(outputs[i], output_gradients[i]);
  backward.run();
  Values result;
  for (const Value source : sources) result.push_back(backward.gradient_of(source));
  return result;
}

bool can_carry_gradient(Value value) {
  const DType dtype = value.type().dtype;
  return is_float(dtype) || dtype == DType::kComplex64 || dtype == DType::kList;
}

Values operands_of(const Node& node) {
  Values operands = node.inputs;
  for (const Block& block : node.blocks)
    std::ranges::copy(captures(block), std::back_inserter(operands));
  return operands;
}

Value add_gradients(Value a, Value b) {
  if (a.dtype() == DType::kList) return ops::add_lists(a, b);
  const Value joined = concat_slice_gradients(a, b);
  return joined ? joined : a + b;
}

Value zero_gradient(Value x) {
  return x.dtype() == DType::kList ? ops::empty_list(x.graph()) : ops::zeros_like(x);
}

Values captures(const Block& block) {
  std::unordered_set<const Node*> inside;
  for_each_node(block, [&](const Node& node) { inside.insert(&node); });
  std::unordered_set<int> seen;
  Values captured;
  const auto consider = [&](const Values& values) {
    for (const Value value : values) {
      if (!inside.contains(&value.node()) && seen.insert(value.id()).second)
        captured.push_back(value);
    }
  };
  for_each_node(block, [&](const Node& node) {
    consider(node.inputs);
    for (const Block& inner : node.blocks) consider(inner.results);
  });
  consider(block.results);
  return captured;
}

}  // namespace trueshape::autodiff
