// Small helpers with which the passes match nodes and values.
#pragma once

#include <optional>
#include <vector>

#include "core/ir/graph.h"
#include "core/ops/math/binary.h"

namespace trueshape::passes {

// Whether a node is computed at run time, has inputs and outputs of known rank, and defines no
// size. Passes leave all other nodes alone.
bool is_replaceable(Node& node);

// Whether all its inputs and outputs have this dtype.
bool works_in(const Node& node, DType dtype);

// The op that computes `value`, if it is a `T`.
template <class T>
const T* made_by(Value value) {
  return value.node().as<T>();
}

template <class... Ops>
bool is_one_of(const Node& node) {
  return ((node.as<Ops>() != nullptr) || ...);
}

inline bool is_binary(const Node& node, ops::Binary::Function function) {
  const auto* binary = node.as<ops::Binary>();
  return binary != nullptr && binary->function == function;
}

// Unary, Binary, Compare, Select and Cast.
bool is_elementwise(const Node& node);

bool has_one_element(Value value);

Shape without_leading_ones(const Shape& shape);

// The number, if `value` is a constant of one element.
std::optional<float> constant_number(Value value);

// The bounds that Relu, Relu6, or Minimum or Maximum with a constant number put on one input.
struct Clamp {
  int input = 0;
  float low;
  float high;
};
std::optional<Clamp> as_clamp(const Node& node);

// An input of a node. Unlike a Value, it stays correct when the input's producer is rewritten.
struct Use {
  Node* node = nullptr;
  int index = 0;

  explicit operator bool() const { return node != nullptr; }
  Value value() const { return node->inputs[index]; }
  // Returns the other input of a node that has two.
  Use other() const { return {node, 1 - index}; }
};

// The readers of each value of a graph, as they are when this is constructed.
class Uses {
 public:
  explicit Uses(const Graph& graph);

  // A use from another block, or as a block's result, is null: nothing may be fused across those.
  const std::vector<Use>& of(Value value) const { return uses_[value.id()]; }
  // Null unless there is exactly one.
  Use only(Value value) const { return of(value).size() == 1 ? of(value)[0] : Use(); }

 private:
  void record(const Block& block, std::vector<const Block*>& homes);

  std::vector<std::vector<Use>> uses_;
};

}  // namespace trueshape::passes
