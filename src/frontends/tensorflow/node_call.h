// The ops that are not plain tensor ops: they take or return lists and handles, or call functions.
#pragma once

#include "frontends/tensorflow/lowering.h"
#include "frontends/tensorflow/op_table.h"

namespace trueshape::tensorflow {

// One node of a graph, with its operands.
class NodeCall {
 public:
  NodeCall(Lowering& lowering, const NodeDef& node, const Operands& operands)
      : lowering(lowering),
        node(node),
        operands(operands),
        attributes(lowering.graph(), node.op, {}, node.attributes, lowering.producer()) {}

  Graph& graph() const { return lowering.graph(); }

  // An operand that is missing, or of another kind, is a finding.
  const Operand& operand(int index) const;
  Value tensor(int index) const { return lowering.tensor(operand(index)); }
  const ops::List& list(int index) const;
  Handle handle(int index) const;

  Lowering& lowering;
  const NodeDef& node;
  const Operands& operands;
  OpCall attributes;  // used only for attributes, and has no inputs
};

class NodeTable {
 public:
  using Expansion = Operands (*)(const NodeCall&);

  // `names` is a string literal of space-separated op names.
  void add(std::string_view names, Expansion expansion);
  Expansion find(std::string_view op) const;
  std::vector<std::string_view> names() const;

 private:
  std::unordered_map<std::string_view, Expansion> expansions_;
};

// Each of these adds the ops that one file in nodes/ defines.
void add_control_nodes(NodeTable& table);
void add_list_nodes(NodeTable& table);
void add_table_nodes(NodeTable& table);
void add_variable_nodes(NodeTable& table);

// Expands a node of any op, plain or not.
Operands expand_node(const NodeCall& call);

// Every op that a graph may use, sorted.
std::vector<std::string_view> supported_ops();

}  // namespace trueshape::tensorflow
