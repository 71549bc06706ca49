#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/symbolic/dim.h"
#include "trueshape/tensor.h"

namespace trueshape {

class Graph;
struct Node;

struct Type {
  DType dtype = DType::kUnknown;
  // Empty where not even the rank is known. Such a value is opaque: it comes from an unsupported
  // op, from a node at fault, or from an input declared without a rank.
  std::optional<Shape> shape;
};

// Thrown when code asks for the shape or dtype of a value that has none. Graph::expand catches it
// and makes the results opaque in turn. So no rule has to handle unknown ranks, and the
// consequences of a fault are not reported as further findings.
struct TypeNotKnown : std::exception {};

// An element of a small tensor whose value is known as an expression over sizes.
struct Element {
  Dim numerator;
  // Other than 1 only in a float tensor, as after `cast(h) * 0.5`.
  int64_t denominator = 1;
};
// The elements in row-major order. Those that depend on data are empty.
using Elements = std::vector<std::optional<Element>>;

// One output of a node: a cheap handle, valid for as long as its graph.
class Value {
 public:
  Value() = default;
  Value(Node& node, int index) : node_(&node), index_(index) {}

  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Value&) const = default;

  Node& node() const { return *node_; }
  int index() const { return index_; }
  Graph& graph() const;
  // Ids are consecutive numbers below Graph::value_count().
  int id() const;

  const Type& type() const;
  bool is_opaque() const { return !type().shape; }
  // These throw TypeNotKnown if the dtype or the shape is unknown.
  DType dtype() const;
  const Shape& shape() const;
  int rank() const { return static_cast<int>(shape().size()); }
  // A negative axis counts from the end. An axis that is out of range throws a finding.
  const Dim& dim(int64_t axis) const { return shape()[resolve_axis(axis)]; }
  int resolve_axis(int64_t axis) const;

  // Whether the value is the same in every run. Computes nothing.
  bool is_constant() const;
  // Computes a constant value, reading what weights it must. Null if it is not constant.
  Tensor constant() const;
  // What is known of a small tensor's elements. Empty if it is large or its shape is not static.
  std::optional<Elements> elements() const;

 private:
  Node* node_ = nullptr;
  int index_ = 0;
};

using Values = std::vector<Value>;
using Inputs = std::span<const Value>;

// Maps an axis in [-rank, rank) to [0, rank). Any other axis throws a finding.
int resolve_axis(int64_t axis, int rank);

}  // namespace trueshape
