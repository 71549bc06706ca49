#include "frontends/tensorflow/node_call.h"

#include <algorithm>

#include "core/base/word_list.h"
#include "frontends/tensorflow/saved_state.h"

namespace trueshape::tensorflow {
namespace {

const NodeTable& node_table() {
  static const NodeTable all = [] {
    NodeTable table;
    add_control_nodes(table);
    add_list_nodes(table);
    add_table_nodes(table);
    add_variable_nodes(table);
    return table;
  }();
  return all;
}

template <class T>
const T& operand_as(const Operand& operand, int index, std::string_view wanted) {
  if (const T* found = std::get_if<T>(&operand)) return *found;
  if (const auto* tensor = std::get_if<Value>(&operand); tensor && tensor->is_opaque())
    throw TypeNotKnown();
  fail(Code::kUnsupportedOp, "input {} cannot be traced to one {}", index, wanted);
}

}  // namespace

const Operand& NodeCall::operand(int index) const {
  if (index >= std::ssize(operands)) {
    fail(Code::kInvalidOp, "it has only {}", count_of(std::ssize(operands), "input"));
  }
  return operands[index];
}

const ops::List& NodeCall::list(int index) const {
  return operand_as<ops::List>(operand(index), index, "list");
}

Handle NodeCall::handle(int index) const {
  return operand_as<Handle>(operand(index), index, "resource");
}

void NodeTable::add(std::string_view names, Expansion expansion) {
  for (const std::string_view name : words_of(names)) expansions_[name] = expansion;
}

NodeTable::Expansion NodeTable::find(std::string_view op) const {
  const auto found = expansions_.find(op);
  return found == expansions_.end() ? nullptr : found->second;
}

std::vector<std::string_view> NodeTable::names() const {
  std::vector<std::string_view> names;
  names.reserve(expansions_.size());
  for (const auto& [name, expansion] : expansions_) names.push_back(name);
  return names;
}

Operands expand_node(const NodeCall& call) {
  if (call.node.op == kCallLayer && call.lowering.surroundings()) {
    const Values outputs = call.lowering.surroundings()->call_layer(call);
    return {outputs.begin(), outputs.end()};
  }
  if (const NodeTable::Expansion expansion = node_table().find(call.node.op))
    return expansion(call);
  if (call.node.op == "Squeeze" && call.attributes.integers("squeeze_dims", {}).empty())
    return {squeeze_all(call.tensor(0), call.lowering.size_guess())};
  Values inputs;
  // The inputs of an unknown op are not read, so that the error is about the op and not its
  // operands.
  for (int i = 0; i < std::ssize(call.operands) && op_table().find(call.node.op); ++i) {
    inputs.push_back(call.tensor(i));
  }
  const Values outputs = expand_op(OpCall(call.graph(), call.node.op, std::move(inputs),
                                          call.node.attributes, call.lowering.producer()));
  return {outputs.begin(), outputs.end()};
}

std::vector<std::string_view> supported_ops() {
  std::vector<std::string_view> names = op_table().names();
  std::ranges::copy(node_table().names(), std::back_inserter(names));
  // Inlining and the recovery of loops handle these ops, so they have no expansions.
  std::ranges::copy(words_of("Enter Exit PartitionedCall RefEnter RefExit StatefulPartitionedCall"),
                    std::back_inserter(names));
  std::ranges::copy(words_of(kTableInitializers), std::back_inserter(names));
  std::erase_if(names, [](std::string_view name) { return is_among(name, kPipelineEnds); });
  std::ranges::sort(names);
  names.erase(std::ranges::unique(names).begin(), names.end());
  return names;
}

}  // namespace trueshape::tensorflow
