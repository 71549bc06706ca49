#include "core/ops/control/state.h"

#include <stdexcept>

#include "core/base/elements.h"
#include "core/base/tensor_access.h"
#include "core/ir/demands.h"

namespace trueshape::ops {

std::string ReadVariable::settings() const {
  return fmt::format("variable={}, key=\"{}\"", id, variable->key);
}

Types ReadVariable::infer(Graph&, Inputs) const {
  return {{variable->initial.dtype(), to_shape(variable->initial.extents())}};
}

void ReadVariable::evaluate(Evaluation& call) const {
  if (variable->changes) {
    call.output() = *call.environment().variables[id];
  } else {
    call.output() = variable->initial.read();
  }
}

std::string WriteVariable::settings() const { return fmt::format("variable={}", id); }

Types WriteVariable::infer(Graph& graph, Inputs in) const {
  const Variable& variable = graph.variables()[id];
  if (!variable.changes) throw std::logic_error("a constant is written: " + variable.key);
  if (in[0].dtype() != variable.initial.dtype()) {
    fail(Code::kInvalidOp, "cannot assign {} to a variable of {}", in[0].dtype(),
         variable.initial.dtype());
  }
  require_same_shape(graph, in[0].shape(), to_shape(variable.initial.extents()));
  return {};
}

void WriteVariable::evaluate(Evaluation& call) const {
  Tensor& variable = *call.environment().variables[id];
  if (TensorAccess::is_sole_owner(variable)) {
    copy_elements(call.input(), 0, variable, 0, variable.size());
  } else {
    variable = call.input().clone();
  }
}

Value read_variable(Graph& graph, VariableId id) {
  return graph.add(ReadVariable(id, graph.variables()[id]), {}).output();
}

void write_variable(VariableId id, Value value) { value.graph().add(WriteVariable(id), {value}); }

}  // namespace trueshape::ops
