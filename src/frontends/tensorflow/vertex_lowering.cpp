#include "frontends/tensorflow/vertex_lowering.h"

#include "core/base/elements.h"
#include "core/ops/core.h"
#include "frontends/tensorflow/node_call.h"
#include "frontends/tensorflow/warnings.h"

namespace trueshape::tensorflow {
namespace {

Values tensors_among(const Operands& operands) {
  Values tensors;
  for (const Operand& operand : operands) {
    if (const auto* tensor = std::get_if<Value>(&operand)) tensors.push_back(*tensor);
  }
  return tensors;
}

// Runs `build` for a node of a traced graph, and adds the op and the user's line to its findings.
Operands build_traced(const NodeDef& node, FunctionRef<Operands()> build) {
  try {
    return build();
  } catch (Error& error) {
    Finding& finding = error.finding();
    const Attribute* file = node.find("_file");
    if (!finding.places.empty() || node.op == kCallLayer) throw;
    if (node.op.find("Variable") == std::string::npos)
      finding.message.insert(0, fmt::format("in its {}, ", node.op));
    if (!file) throw;
    const SourceLine line{file->text(), static_cast<int>(node.find("_line")->integer())};
    finding.places.push_back({.name = node.op, .source = line});
    throw;
  }
}

}  // namespace

class VertexLowering::Scope {
 public:
  explicit Scope(VertexLowering& walker) : walker_(walker), start_(walker.trail_.size()) {}
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope() {
    for (; walker_.trail_.size() > start_; walker_.trail_.pop_back())
      walker_.slots_[walker_.trail_.back()] = {};
  }

 private:
  VertexLowering& walker_;
  size_t start_;
};

VertexLowering::VertexLowering(Lowering& lowering, const FlatGraph& graph,
                               const V1ControlFlow& flow, WeightRoles weights)
    : lowering_(lowering),
      graph_(graph),
      flow_(flow),
      weights_(std::move(weights)),
      slots_(graph.size()) {}

void VertexLowering::bind(int vertex, Operands outputs) { settle(vertex, std::move(outputs)); }

void VertexLowering::settle(int vertex, std::optional<Operands> outputs) {
  if (slots_[vertex].state == State::kWaiting) trail_.push_back(vertex);
  slots_[vertex] = outputs ? Slot{State::kDone, std::move(*outputs)} : Slot{State::kFailed};
}

// This uses an explicit stack and not recursion, since a chain of nodes may be as long as the
// graph.
void VertexLowering::run(int vertex) {
  if (slots_[vertex].state >= State::kDone) return;
  std::vector<std::pair<int, bool>> stack{
      {vertex, false}};  // and whether its prerequisites are done
  while (!stack.empty()) {
    const auto [next, is_ready] = stack.back();
    stack.pop_back();
    if (slots_[next].state >= State::kDone) continue;
    if (is_ready) {
      lower(next);
      continue;
    }
    if (slots_[next].state == State::kStarted) {
      const std::string& name = graph_[next].node->name;
      fail_with_cause(name, Code::kBadFile, "the graph has a cycle: `{}` depends on itself", name);
    }
    slots_[next].state = State::kStarted;
    trail_.push_back(next);
    stack.emplace_back(next, true);
    const std::vector<int> sources = flow_.prerequisites(next);
    for (size_t i = sources.size(); i-- > 0;) stack.emplace_back(sources[i], false);
  }
}

Operand VertexLowering::operand(Edge edge) {
  run(edge.vertex);
  const Slot& slot = slots_[edge.vertex];
  if (slot.state == State::kFailed) {
    Graph& graph = lowering_.graph();
    return graph.opaque(slot.origin != 0 ? slot.origin : graph.current_origin());
  }
  const bool exists = edge.port < std::ssize(slot.outputs);
  if (exists && slot.outputs[edge.port] != Operand(Value())) return slot.outputs[edge.port];
  const NodeDef& node = *graph_[edge.vertex].node;
  expand(node, node.op, {}, [&]() -> Operands {
    fail(Code::kUnsupportedOp, "it has no output {} that Trueshape computes", edge.port);
  });
  return lowering_.graph().opaque();
}

void VertexLowering::lower(int vertex) {
  lowering_.count_node();
  if (const Loop* loop = flow_.loop_of(vertex)) {
    lower_loop(*loop);
  } else if (const Conditional* conditional = flow_.conditional_of(vertex)) {
    lower_conditional(*conditional);
  } else if (graph_[vertex].kind == Vertex::Kind::kNode) {
    lower_node(vertex);
  } else {
    Operands passed;
    for (const Edge input : graph_[vertex].inputs) passed.push_back(operand(input));
    settle(vertex, std::move(passed));
  }
}

std::optional<Operands> VertexLowering::expand(const NodeDef& node, std::string_view op,
                                               Values inputs, FunctionRef<Operands()> build) {
  if (lowering_.surroundings() && !lowering_.is_in_block()) return build_traced(node, build);
  std::optional<Operands> outputs;
  lowering_.graph().expand({node.name, std::string(op), std::move(inputs)}, [&] {
    outputs = build();
    return tensors_among(*outputs);
  });
  return outputs;
}

void VertexLowering::lower_node(int vertex) {
  const Vertex& self = graph_[vertex];
  const NodeDef& node = *self.node;
  Operands inputs;
  // Inside its loop, such a node is given a value by bind(). So it gets here only if it is
  // requested from outside.
  const bool starts_iteration = flow_.starts_iteration(vertex);
  for (size_t i = 0; i < self.inputs.size() && !starts_iteration; ++i)
    inputs.push_back(operand(self.inputs[i]));
  const auto origin = static_cast<OriginId>(lowering_.graph().origins().size());
  settle(vertex, expand(node, node.op, tensors_among(inputs), [&] {
           if (starts_iteration)
             fail(Code::kOutputName, "it is inside a loop, where it has no one value");
           if (const auto role = weights_.find(vertex); role != weights_.end()) {
             return Operands{lowering_.weight(node, role->second)};
           }
           const NodeCall call(lowering_, node, inputs);
           Operands outputs = expand_node(call);
           if (!lowering_.surroundings()) warn_about(call, outputs);
           return outputs;
         }));
  slots_[vertex].origin = origin;
}

void VertexLowering::lower_loop(const Loop& loop) {
  std::vector<std::pair<int, Operand>> entries;
  entries.reserve(loop.entries.size());
  for (const int entry : loop.entries)
    entries.emplace_back(entry, operand(graph_[entry].inputs[0]));
  Operands first;
  for (const Loop::Variable& variable : loop.variables)
    first.push_back(lowering_.read_if_variable(operand(variable.first)));

  const auto enter = [&](const Operands& current) {
    for (const auto& [entry, outer] : entries) bind(entry, {outer});
    for (size_t i = 0; i < current.size(); ++i) bind(loop.variables[i].merge, {current[i]});
  };
  const auto condition = [&](const Operands& current) {
    const Scope scope(*this);
    enter(current);
    return tensor({loop.condition});
  };
  const auto body = [&](const Operands& current) {
    const Scope scope(*this);
    enter(current);
    bind(loop.condition, {ops::scalar(lowering_.graph(), DType::kBool, 1)});
    Operands next;
    for (const Loop::Variable& variable : loop.variables)
      next.push_back(lowering_.read_if_variable(operand(variable.next)));
    return next;
  };
  const Lowering::Nesting nesting(lowering_, true, /*is_loop=*/true);
  const auto last = expand(*graph_[loop.condition].node, "While", tensors_among(first), [&] {
    return loop_operands(lowering_.graph(), first, condition, body);
  });
  for (const auto& [exit, variable] : loop.exits) {
    const NodeDef& node = *graph_[exit].node;
    const auto result = [&, position = variable] { return Operands{(*last)[position]}; };
    settle(exit, last ? expand(node, node.op, {}, result) : std::nullopt);
  }
}

Value VertexLowering::way_taken(const Guard& guard) {
  const Value predicate = ops::reshape(tensor(guard.predicate), {});
  const Value index = ops::cast(predicate, DType::kInt32);
  if (predicate.dtype() == DType::kBool) return index;
  return ops::select(ops::less(index, 0), guard.ways - 1, ops::minimum(index, guard.ways - 1));
}

Value VertexLowering::holds(const Guard& guard) { return ops::equal(way_taken(guard), guard.port); }

Value VertexLowering::side_taken(const Conditional& conditional) {
  const Guards& sides = conditional.sides;
  if (conditional.is_by_index()) return way_taken(sides[0]);
  int side = static_cast<int>(sides.size()) - 1;
  Value index = ops::scalar(lowering_.graph(), DType::kInt32, side);
  while (side-- > 0) index = ops::select(holds(sides[side]), side, index);
  return index;
}

void VertexLowering::lower_conditional(const Conditional& conditional) {
  Value index;
  const auto lower_side = [&](size_t side) {
    // A side that is certain to be taken has no block of its own.
    std::optional<Scope> scope;
    if (!index.is_constant()) scope.emplace(*this);
    const Lowering::Nesting nesting(lowering_, scope.has_value());
    Operands results;
    for (const auto& [merge, inputs] : conditional.results) {
      results.push_back(lowering_.read_if_variable(operand(graph_[merge].inputs[inputs[side]])));
    }
    return results;
  };
  std::vector<std::function<Operands()>> branches;
  branches.reserve(conditional.sides.size());
  for (size_t side = 0; side < conditional.sides.size(); ++side) {
    branches.emplace_back([&, side] { return lower_side(side); });
  }
  const Values predicate = tensors_among({operand(conditional.sides[0].predicate)});
  const auto merged = expand(*graph_[conditional.results[0].merge].node, "If", predicate, [&] {
    index = side_taken(conditional);
    return branch_operands(index, branches);
  });
  for (size_t i = 0; i < conditional.results.size(); ++i) {
    const Conditional::Result& result = conditional.results[i];
    const auto outputs = [&] {
      const Tensor inputs =
          make_integers(DType::kInt32, {std::ssize(result.inputs)}, result.inputs);
      return Operands{(*merged)[i], ops::gather(ops::constant(lowering_.graph(), inputs), index)};
    };
    const NodeDef& node = *graph_[result.merge].node;
    settle(result.merge, merged ? expand(node, node.op, {}, outputs) : std::nullopt);
  }
}

}  // namespace trueshape::tensorflow
