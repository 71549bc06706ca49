#include "core/autodiff/loop_gradient.h"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <unordered_set>

#include "core/autodiff/gradients.h"
#include "core/autodiff/loop.h"
#include "core/ir/rewrite.h"
#include "core/ops/control/scan.h"
#include "core/ops/core.h"
#include "core/ops/nn/conv.h"

namespace trueshape::autodiff {
namespace {

bool contains(Inputs values, Value value) { return std::ranges::count(values, value) > 0; }

bool has_static_shape(Value value) { return static_extents(value.shape()).has_value(); }

// Whether summing the node's results over all steps equals running it once on the operands of all
// steps. One long product after the loop is several times faster than a short one in every step.
bool sums_over_batch(const Node& node) {
  if (!std::ranges::all_of(node.inputs, has_static_shape)) return false;
  if (const auto* product = node.as<ops::MatMul>()) {
    return product->transpose_a && !product->transpose_b &&
           node.output_info[0].type.shape->size() == 2;
  }
  if (const auto* spread = node.as<ops::GatherGradient>()) {
    return spread->forward.axis == 0 && spread->forward.batch_rank == 0;
  }
  if (const auto* reduce = node.as<ops::Reduce>()) {
    return reduce->function == ops::Reduce::Function::kSum && !reduce->axes.empty() &&
           reduce->axes.front() == 0;
  }
  return node.as<ops::ConvKernelGradient>() != nullptr;
}

// Returns the node that computes `term`, looking through reshapes.
const Node& maker_of(Value term) {
  return term.node().as<ops::Reshape>() ? maker_of(term.node().inputs[0]) : term.node();
}

// Whether `term` is a [1, n] matrix reshaped to a vector, like a bias's gradient in a batch of one.
bool is_only_row(Value term) {
  return term.node().as<ops::Reshape>() != nullptr && term.rank() == 1 &&
         term.node().inputs[0].shape() == Shape{1, term.dim(0)} && has_static_shape(term);
}

void list_terms(Value sum, Values& terms) {
  const Node& node = sum.node();
  const auto* binary = node.as<ops::Binary>();
  if (binary && binary->function == ops::Binary::Function::kAdd &&
      node.inputs[0].shape() == node.inputs[1].shape() &&
      sums_over_batch(maker_of(node.inputs[1]))) {
    list_terms(node.inputs[0], terms);
    terms.push_back(node.inputs[1]);
  } else {
    terms.push_back(sum);
  }
}

// Differentiating a node builds the gradients of all its inputs. The unused ones are removed first,
// so that the forward loop does not record values for them.
void drop_unused(Block& block) {
  std::unordered_set<int> used;
  for (const Value result : block.results) used.insert(result.id());
  for (Node*& node : block.nodes | std::views::reverse) {
    const bool stays = node->op->purity() == Op::Purity::kEffect || !node->definitions.empty() ||
                       std::ranges::any_of(node->outputs(), [&](Value output) {
                         return used.contains(output.id()) || contains(block.parameters, output);
                       });
    if (stays) {
      for (const Value operand : operands_of(*node)) used.insert(operand.id());
    } else {
      node = nullptr;
    }
  }
  std::erase(block.nodes, nullptr);
}

class BackwardLoop {
 public:
  BackwardLoop(Node& node, Inputs wanted)
      : node_(node), graph_(*node.graph), loop_(node), wanted_(wanted), totals_(wanted.size()) {
    for (const Block& block : node.blocks) inner_.insert(block.nodes.begin(), block.nodes.end());
  }

  Values differentiate(Inputs output_gradients) {
    {
      const Graph::Cursor inside(graph_, body_, graph_.current_origin());
      differentiate_step(output_gradients);
    }
    for (const Carried& carried : carried_) body_.results.push_back(carried.next);
    body_.results.insert(body_.results.end(), stacked_.begin(), stacked_.end());
    drop_unused(body_);
    collect(close());
    return totals_;
  }

 private:
  // A state of the backward loop, whose last value is part of the gradient of `target`.
  struct Carried {
    Value target;
    Value first;  // null for zeros
    Value parameter;
    Value next;
  };
  struct Sliced {
    Value sequence;
    Value parameter;
  };
  // A part of the gradient of `target`, computed after the loop from the stacks of `operands`.
  struct Deferred {
    Value target;
    Values operands;
    std::shared_ptr<const Op> op;  // null if the one stack is the gradient
  };

  void differentiate_step(Inputs output_gradients) {
    const Block& forward = loop_.body();
    const std::vector<bool> is_live = loop_.states_between(wanted_, output_gradients);
    Values sources;
    Values incoming(forward.results.size());
    for (size_t i = 0; i < incoming.size(); ++i) {
      const Value gradient = output_gradients[i];
      if (i < is_live.size() && is_live[i]) {
        require_fixed_shape(forward.parameters[i]);
        incoming[i] = graph_.parameter(forward.parameters[i].type());
        carried_.push_back({node_.inputs[i], gradient, incoming[i]});
        sources.push_back(forward.parameters[i]);
      } else if (i >= is_live.size() && gradient) {
        incoming[i] = graph_.parameter(ops::step_type(gradient));
        sliced_.push_back({gradient, incoming[i]});
      }
    }
    Values sequences;
    for (size_t i = is_live.size(); i < node_.inputs.size(); ++i) {
      if (!contains(wanted_, node_.inputs[i])) continue;
      sequences.push_back(node_.inputs[i]);
      sources.push_back(forward.parameters[i]);
    }
    sources.insert(sources.end(), wanted_.begin(), wanted_.end());

    const Values found = gradients(forward, forward.results, incoming, sources);
    auto next = found.begin();
    for (Carried& state : carried_) {
      state.next = *next ? *next : zero_gradient(state.parameter);
      ++next;
    }
    for (const Value sequence : sequences) {
      if (const Value step = *next++) defer({sequence, {step}});
    }
    for (const Value captured : wanted_) {
      if (const Value step = *next++) sum_over_steps(captured, step);
    }
  }

  void sum_over_steps(Value target, Value step) {
    Values terms;
    list_terms(step, terms);
    for (const Value term : terms) {
      if (const Node& maker = maker_of(term); sums_over_batch(maker)) {
        defer({target, maker.inputs, maker.op});
      } else if (is_only_row(term)) {
        defer({target, term.node().inputs,
               std::make_shared<ops::Reduce>(ops::Reduce::Function::kSum, ops::Axes{0})});
      } else {
        const Value total = graph_.parameter(target.type());
        carried_.push_back({target, {}, total, add_gradients(total, term)});
      }
    }
  }

  void defer(Deferred part) {
    for (const Value operand : part.operands) {
      Values& steps = is_inner(operand) ? remembered_ : stacked_;
      if (!contains(steps, operand)) steps.push_back(operand);
    }
    deferred_.push_back(std::move(part));
  }

  // Gives the body its own parameters for the forward loop's values, and adds it to the graph.
  Node& close() {
    std::unordered_map<int, Value> substitutes;
    Values fetched = size_sources();
    for (const Value value : captures(body_)) {
      if (!is_inner(value) || contains(fetched, value)) continue;
      if (value.is_constant()) {
        substitutes[value.id()] = ops::constant(graph_, value.constant());
      } else {
        fetched.push_back(value);
      }
    }
    for (const Value value : fetched) {
      if (!contains(remembered_, value)) remembered_.push_back(value);
    }
    for (const Value value : remembered_) require_fixed_shape(value);
    history_ = loop_.record_history(remembered_);

    Block prologue = graph_.build_block([&] {
      for (const Value value : fetched) substitutes[value.id()] = fetch(value);
      return Values();
    });
    body_.nodes.insert(body_.nodes.begin(), prologue.nodes.begin(), prologue.nodes.end());
    substitute(substitutes);

    ops::Scanned first;
    body_.parameters.clear();
    for (const Carried& state : carried_) {
      first.states.push_back(state.first ? state.first : zero_gradient(state.target));
      body_.parameters.push_back(state.parameter);
    }
    for (const auto& [sequence, parameter] : sliced_) {
      first.sequences.push_back(sequence);
      body_.parameters.push_back(parameter);
    }
    return ops::add_scan(graph_, history_.steps, first, !loop_.is_reversed(), body_);
  }

  // The values from which a step reads sizes, such as where to slice.
  Values size_sources() const {
    Values sources;
    for (Node* node : loop_.body().nodes) {
      for (const SymbolDefinition& definition : node->definitions) {
        const Value source = node->output(definition.output);
        if (definition.is_element && !contains(sources, source)) sources.push_back(source);
      }
    }
    return sources;
  }

  // Adds a parameter that holds `value` from the matching forward step and defines the same sizes.
  Value fetch(Value value) {
    const Value parameter = graph_.parameter(value.type());
    for (SymbolDefinition definition : value.node().definitions) {
      if (std::exchange(definition.output, 0) != value.index()) continue;
      parameter.node().definitions.push_back(definition);
    }
    sliced_.push_back({stack_of(value), parameter});
    return parameter;
  }

  void substitute(const std::unordered_map<int, Value>& substitutes) {
    const auto replace = [&](Values& values) {
      for (Value& value : values) {
        if (is_inner(value)) value = substitutes.at(value.id());
      }
    };
    replace(body_.results);
    for_each_node(body_, [&](Node& node) {
      replace(node.inputs);
      for (Block& block : node.blocks) replace(block.results);
    });
  }

  Value stack_of(Value remembered) const {
    return history_.stacks[std::ranges::find(remembered_, remembered) - remembered_.begin()];
  }

  void collect(Node& scan) {
    const Values outputs = scan.outputs();
    for (size_t i = 0; i < carried_.size(); ++i) add_to(carried_[i].target, outputs[i]);
    for (auto [target, operands, op] : deferred_) {
      for (Value& operand : operands) {
        const size_t stacked = std::ranges::find(stacked_, operand) - stacked_.begin();
        operand = is_inner(operand) ? stack_of(operand) : outputs[carried_.size() + stacked];
        if (op && !dynamic_cast<const ops::GatherGradient*>(op.get()))
          operand = ops::fold_steps(operand);
      }
      add_to(target,
             op ? ops::reshape(graph_.add(op, operands).output(), target.shape()) : operands[0]);
    }
  }

  void add_to(Value target, Value part) {
    const auto found = std::ranges::find(wanted_, target);
    if (found == wanted_.end()) return;
    Value& total = totals_[found - wanted_.begin()];
    total = total ? add_gradients(total, part) : part;
  }

  bool is_inner(Value value) const { return inner_.contains(&value.node()); }

  void require_fixed_shape(Value value) const {
    std::vector<SymbolId> symbols;
    for (const Dim& size : value.shape()) size.collect_symbols(symbols);
    for (const Node* node : inner_) {
      for (const SymbolDefinition& definition : node->definitions) {
        if (std::ranges::count(symbols, definition.symbol) == 0) continue;
        fail(Code::kUnsupportedOp,
             "the gradient of a loop whose shapes change from step to step is not supported");
      }
    }
  }

  Node& node_;
  Graph& graph_;
  Loop loop_;
  std::unordered_set<const Node*> inner_;  // the forward loop's nodes
  Inputs wanted_;
  Values totals_;  // one for each of `wanted_`

  Block body_;
  std::vector<Carried> carried_;
  std::vector<Sliced> sliced_;
  std::vector<Deferred> deferred_;
  Values stacked_;     // the values that the backward loop stacks
  Values remembered_;  // the values that the forward loop records
  Loop::History history_;
};

}  // namespace

Values loop_gradient(Node& node, Inputs output_gradients, Inputs wanted) {
  if (std::ranges::any_of(node.blocks, &Block::always_fails)) {
    fail(Code::kUnsupportedOp, "a loop with a fault in it has no gradient");
  }
  return BackwardLoop(node, wanted).differentiate(output_gradients);
}

}  // namespace trueshape::autodiff
