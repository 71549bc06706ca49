// What flows along the edges of a TensorFlow graph, and control flow over it.
#pragma once

#include <functional>
#include <variant>

#include "core/ops/control/list.h"
#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// A variable, a table or a TensorArray, known by the node that makes it. Which one an edge carries
// is settled while lowering, so no handle exists when the model runs.
struct Handle {
  const NodeDef* maker = nullptr;

  bool operator==(const Handle&) const = default;
};

// What only gradients use, such as an Optional. Using it is `unsupported-op`; passing it on is not.
struct Unusable {
  bool operator==(const Unusable&) const = default;
};

using Operand = std::variant<Unusable, Value, ops::List, Handle>;
using Operands = std::vector<Operand>;

// ops::branch and ops::while_loop, which see only tensors, for operands of all kinds.
Operands branch_operands(Value index, const std::vector<std::function<Operands()>>& branches);
Operands loop_operands(Graph& graph, const Operands& first,
                       FunctionRef<Value(const Operands&)> condition,
                       FunctionRef<Operands(const Operands&)> body);

}  // namespace trueshape::tensorflow
