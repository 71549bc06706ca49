// Weights and other variables. Reads and writes happen in the order that they were added.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

struct ReadVariable final : Op {
  ReadVariable(VariableId id, const Variable& variable) : id(id), variable(&variable) {}

  std::string_view name() const override { return "ReadVariable"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Purity purity() const override { return variable->changes ? Purity::kVolatile : Purity::kPure; }
  Storage storage() const override { return Storage::kProvided; }

  VariableId id;
  const Variable* variable;
};

// Values that were read from the variable earlier are not affected.
struct WriteVariable final : Op {
  explicit WriteVariable(VariableId id) : id(id) {}

  std::string_view name() const override { return "WriteVariable"; }
  std::string settings() const override;
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;
  Purity purity() const override { return Purity::kEffect; }

  VariableId id;
};

Value read_variable(Graph& graph, VariableId id);
// The variable must have been added as one that changes.
void write_variable(VariableId id, Value value);

}  // namespace trueshape::ops
