// The values on the edges of a TensorFlow graph, and branches and loops over those values.
#pragma once

#include <functional>
#include <variant>

#include "core/ops/control/list.h"
#include "frontends/tensorflow/document.h"

namespace trueshape::tensorflow {

// A variable, a table or a TensorArray, identified by the node that creates it. Handles are
// resolved during lowering, so none exists when the model runs.
struct Handle {
  const NodeDef* maker = nullptr;

  bool operator==(const Handle&) const = default;
};

// A value that only gradients use, such as an Optional. It may be passed on, but using it is an
// `unsupported-op` finding.
struct Unusable {
  bool operator==(const Unusable&) const = default;
};

using Operand = std::variant<Unusable, Value, ops::List, Handle>;
using Operands = std::vector<Operand>;

// Versions of ops::branch and ops::while_loop that take any kind of operand, and not only tensors.
Operands branch_operands(Value index, const std::vector<std::function<Operands()>>& branches);
Operands loop_operands(Graph& graph, const Operands& first,
                       FunctionRef<Value(const Operands&)> condition,
                       FunctionRef<Operands(const Operands&)> body);

}  // namespace trueshape::tensorflow
