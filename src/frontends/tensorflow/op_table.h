// What each of TensorFlow's plain ops, those from tensors to tensors, means in core ops.
#pragma once

#include <functional>
#include <unordered_map>

#include "frontends/tensorflow/op_call.h"

namespace trueshape::tensorflow {

// Builds an op's outputs, in order. It may leave out outputs at the end that it does not support.
using Expansion = std::function<Values(const OpCall&)>;

class OpTable {
 public:
  // `names` is a string literal of space-separated op names, such as "Add AddV2".
  void add(std::string_view names, const Expansion& expansion);
  void add(std::string_view names, std::function<Value(const OpCall&)> expansion);

  // Null if there is none.
  const Expansion* find(std::string_view op) const;
  std::vector<std::string_view> names() const;

 private:
  std::unordered_map<std::string_view, Expansion> expansions_;
};

// Every family in ops/, as ops/families.cpp lists them.
const OpTable& op_table();

// Expands one op without a graph file. An op that the table lacks is an `unsupported-op` finding.
Values expand_op(Graph& graph, std::string_view op, Values inputs,
                 const Attributes& attributes = {});
Values expand_op(const OpCall& call);

// The parts of `text` between spaces.
std::vector<std::string_view> words_of(std::string_view text);

}  // namespace trueshape::tensorflow
