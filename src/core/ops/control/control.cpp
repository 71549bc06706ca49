#include "core/ops/control/control.h"

#include <algorithm>

#include "core/base/elements.h"
#include "core/ir/builtin_ops.h"
#include "core/ops/array/movement.h"
#include "core/ops/math/unary.h"

namespace trueshape::ops {
namespace {

// Drops the nodes after an unconditional failure, which may be opaque and can never run.
void cut_at_failure(Block& block) {
  if (!block.always_fails) return;
  const auto failure = std::ranges::find_if(block.nodes, [](Node* n) { return n->as<Fail>(); });
  block.nodes.erase(failure + 1, block.nodes.end());
  block.results.clear();
}

void require_compatible(Value a, Value b, std::string_view where) {
  if (a.dtype() != b.dtype()) {
    fail(Code::kInvalidOp, "a value is {} or {}, depending on {}", a.dtype(), b.dtype(), where);
  }
  if (a.rank() != b.rank()) {
    fail(Code::kUnsupportedOp, "a value's shape is {} or {}, depending on {}; ranks must be fixed",
         a.shape(), b.shape(), where);
  }
}

bool mentions_symbol_from(const Dim& size, SymbolId first) {
  std::vector<SymbolId> symbols;
  size.collect_symbols(symbols);
  return std::ranges::any_of(symbols, [&](SymbolId symbol) { return symbol >= first; });
}

// The type of a value that is one of `choices`. Symbols from `first_inner` on belong to the
// branches, and cannot be used outside them.
Type join(const Values& choices, SymbolId first_inner) {
  for (const Value choice : choices) require_compatible(choices[0], choice, "the branch");
  Type type = choices[0].type();
  for (int axis = 0; axis < choices[0].rank(); ++axis) {
    Dim& size = (*type.shape)[axis];
    const auto differs = [&](Value choice) { return choice.dim(axis) != size; };
    if (std::ranges::any_of(choices, differs) || mentions_symbol_from(size, first_inner)) {
      size = choices[0].graph().fresh_size();
    }
  }
  return type;
}

// Every value must have a fixed rank. Where branches disagree on it, as those of decode_image do
// for animations, the branches of the lowest rank are kept, and taking any other is a finding.
void refuse_higher_ranks(Graph& graph, std::vector<Block>& blocks) {
  std::vector<Value> lowest;
  for (const Block& block : blocks) {
    for (size_t i = 0; i < block.results.size(); ++i) {
      if (i == lowest.size()) lowest.push_back(block.results[i]);
      if (block.results[i].rank() < lowest[i].rank()) lowest[i] = block.results[i];
    }
  }
  for (Block& block : blocks) {
    const auto [higher, other] =
        std::ranges::mismatch(block.results, lowest, {}, &Value::rank, &Value::rank);
    if (higher == block.results.end()) continue;
    const std::string message = fmt::format(
        "the branch that gives the shape {} cannot be run, since another gives {} and ranks must "
        "be fixed",
        higher->shape(), other->shape());
    graph.note({.code = Code::kShapeMismatch, .severity = Severity::kWarning, .message = message});
    const Graph::Cursor cursor(graph, block, graph.current_origin());
    graph.add(Fail({.code = Code::kUnsupportedOp, .message = message}), {});
    block.always_fails = true;
    cut_at_failure(block);
  }
}

// What is known about one variable of a loop. It starts by assuming that nothing changes.
struct LoopVariable {
  Value first;
  bool changes = false;
  std::vector<bool> size_changes;

  Type type() const {
    Type type = first.type();
    for (size_t axis = 0; axis < size_changes.size(); ++axis) {
      if (size_changes[axis]) (*type.shape)[axis] = first.graph().fresh_size();
    }
    return type;
  }

  // Records how one iteration changed `current` into `next`. Returns whether it learnt anything.
  bool learn(Value current, Value next) {
    if (next == current) return false;
    bool has_widened_type = !std::exchange(changes, true);
    size_changes.resize(first.rank());
    if (next.is_opaque()) return has_widened_type;
    require_compatible(current, next, "the iteration");
    for (int axis = 0; axis < next.rank(); ++axis) {
      if (size_changes[axis] || next.dim(axis) == current.dim(axis)) continue;
      size_changes[axis] = has_widened_type = true;
    }
    return has_widened_type;
  }
};

class LoopBuilder {
 public:
  explicit LoopBuilder(const Values& first) : graph_(first.at(0).graph()) {
    for (const Value value : first) variables_.push_back({value});
  }

  // Builds both blocks from what is known so far. Returns true if they revealed no further change.
  bool try_blocks(FunctionRef<Value(const Values&)> condition,
                  FunctionRef<Values(const Values&)> body) {
    Values current;
    test_ = graph_.build_block([&] {
      for (const LoopVariable& variable : variables_) {
        current.push_back(variable.changes ? graph_.parameter(variable.type()) : variable.first);
      }
      const Value goes_on = condition(current);
      return goes_on.is_opaque() ? Values() : Values{reshape(cast(goes_on, DType::kBool), {})};
    });
    body_ = graph_.build_block([&] { return body(current); });
    if (body_.results.size() != variables_.size()) {
      fail(Code::kInvalidOp, "the loop has {} variables, but its body returns {}",
           variables_.size(), body_.results.size());
    }
    bool is_settled = true;
    for (size_t i = 0; i < variables_.size(); ++i) {
      if (variables_[i].learn(current[i], body_.results[i])) is_settled = false;
    }
    return is_settled;
  }

  Values finish() {
    Values inputs;
    Types types;
    const Values next = std::exchange(body_.results, {});
    for (size_t i = 0; i < variables_.size(); ++i) {
      if (!variables_[i].changes) continue;
      if (next[i].is_opaque() && !body_.always_fails) throw TypeNotKnown();
      inputs.push_back(variables_[i].first);
      types.push_back(variables_[i].type());
      body_.results.push_back(next[i]);
    }
    if (test_.results.empty() && !test_.always_fails) throw TypeNotKnown();
    cut_at_failure(test_);
    cut_at_failure(body_);
    if (never_ends()) fail(Code::kInvalidOp, "the loop never ends: its condition is always true");
    Node& loop = graph_.add(std::make_shared<While>(std::move(types)), std::move(inputs),
                            {std::move(test_), std::move(body_)});
    Values last;
    int output = 0;
    for (const LoopVariable& variable : variables_) {
      last.push_back(variable.changes ? loop.output(output++) : variable.first);
    }
    return last;
  }

 private:
  bool never_ends() const {
    if (test_.always_fails || body_.always_fails) return false;
    return test_.results[0].is_constant() && load<int64_t>(test_.results[0].constant()) != 0;
  }

  Graph& graph_;
  std::vector<LoopVariable> variables_;
  Block test_;
  Block body_;
};

}  // namespace

Values branch(Value index, const std::vector<std::function<Values()>>& branches) {
  if (branches.empty()) fail(Code::kInvalidOp, "there is no branch to take");
  index = reshape(index, {});
  if (index.is_constant()) {
    return branches[std::min<uint64_t>(load<int64_t>(index.constant()), branches.size() - 1)]();
  }
  Graph& graph = index.graph();
  const SymbolId first_inner = graph.symbols().count();
  std::vector<Block> blocks;
  blocks.reserve(branches.size());
  for (const auto& build : branches) cut_at_failure(blocks.emplace_back(graph.build_block(build)));
  refuse_higher_ranks(graph, blocks);
  std::vector<Values> choices;  // for each output, its value in each branch that can succeed
  bool any_works = false;
  for (const Block& block : blocks) {
    if (block.always_fails) continue;
    if (std::exchange(any_works, true) && block.results.size() != choices.size()) {
      fail(Code::kInvalidOp, "one branch has {} results and another {}", choices.size(),
           block.results.size());
    }
    choices.resize(block.results.size());
    for (size_t i = 0; i < choices.size(); ++i) choices[i].push_back(block.results[i]);
  }
  if (!any_works) throw Error(blocks[0].nodes.back()->as<Fail>()->finding);
  Types types;
  for (const Values& values : choices) types.push_back(join(values, first_inner));
  return graph.add(std::make_shared<Branch>(std::move(types)), {index}, std::move(blocks))
      .outputs();
}

Values if_else(Value condition, std::function<Values()> if_true, std::function<Values()> if_false) {
  return branch(cast(condition, DType::kInt32), {std::move(if_false), std::move(if_true)});
}

Values while_loop(const Values& first, FunctionRef<Value(const Values&)> condition,
                  FunctionRef<Values(const Values&)> body) {
  LoopBuilder builder(first);
  Graph& graph = first[0].graph();
  const Graph::Mark start = graph.mark();
  while (!builder.try_blocks(condition, body)) graph.forget_since(start);
  return builder.finish();
}

}  // namespace trueshape::ops
