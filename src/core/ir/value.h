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

// Thrown on asking for what an opaque value lacks. Graph::expand catches it and makes the results
// opaque in turn, so no rule has to think of unknown ranks, and no consequence becomes a finding.
struct Unknown : std::exception {};

// An element of a small tensor, known as a size even though it is not a constant.
struct Element {
  Dim numerator;
  // Other than 1 only in a float tensor, as after `cast(h) * 0.5`.
  int64_t denominator = 1;
};
// In row-major order; those that depend on data are empty.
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
  // Dense, and below Graph::value_count().
  int id() const;

  const Type& type() const;
  bool is_opaque() const { return !type().shape; }
  // These throw Unknown where the type does not say.
  DType dtype() const;
  const Shape& shape() const;
  int rank() const { return static_cast<int>(shape().size()); }
  // A negative axis counts from the end. One that is out of range is a finding.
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

// An axis in [-rank, rank) as one in [0, rank); any other is a finding.
int resolve_axis(int64_t axis, int rank);

}  // namespace trueshape
