#pragma once

#include <memory>
#include <vector>

#include "core/ir/op.h"

namespace trueshape {

// Indexes Graph::origins(). Zero is the model as a whole.
using OriginId = uint32_t;

// Nodes in the order that they run. They may use any value of an enclosing block.
struct Block {
  Values parameters;
  std::vector<Node*> nodes;
  Values results;
  // Whether running the block is certain to fail. If so, its results mean nothing.
  bool always_fails = false;
};

// What analysis knows of one output.
struct ValueInfo {
  Type type;
  bool is_constant = false;
  Tensor computed;  // the constant, if it has been worked out
  std::optional<Elements> elements;
};

// A symbol that gets its value when a node has run.
struct SymbolDefinition {
  SymbolId symbol = 0;
  int output = 0;
  bool is_element = false;  // whether `position` indexes the output's elements or its axes
  int position = 0;
};

struct Node {
  Graph* graph = nullptr;
  std::shared_ptr<const Op> op;
  Values inputs;
  std::vector<ValueInfo> output_info;
  std::vector<Block> blocks;  // of control flow: Branch, While and Scan
  std::vector<SymbolDefinition> definitions;
  OriginId origin = 0;
  int first_value = 0;
  // Whether the node is downstream of an opaque value. Missing information is not reported there.
  bool follows_opaque = false;

  int output_count() const { return static_cast<int>(output_info.size()); }
  Value output(int index = 0) { return {*this, index}; }
  Values outputs();

  // The op, if it is a `T`.
  template <class T>
  const T* as() const {
    return dynamic_cast<const T*>(op.get());
  }
};

}  // namespace trueshape
