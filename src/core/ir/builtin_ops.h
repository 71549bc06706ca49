// The ops that the graph itself adds.
#pragma once

#include "core/ir/node.h"
#include "core/symbolic/condition.h"

namespace trueshape {

// A value that comes from outside its block: an input, or a loop's variable.
struct Parameter final : Op {
  explicit Parameter(Type type) : type(std::move(type)) {}

  std::string_view name() const override { return "Parameter"; }
  Types infer(Graph&, Inputs) const override { return {type}; }
  void evaluate(Evaluation&) const override {}
  Purity purity() const override { return Purity::kVolatile; }
  Storage storage() const override { return Storage::kProvided; }

  Type type;
};

// Stands for what could not be lowered, so that the rest can be checked. It cannot be run.
struct Opaque final : Op {
  explicit Opaque(Type type) : type(std::move(type)) {}

  std::string_view name() const override { return "Opaque"; }
  Types infer(Graph&, Inputs) const override { return {type}; }
  void evaluate(Evaluation& call) const override;
  Purity purity() const override { return Purity::kVolatile; }
  Storage storage() const override { return Storage::kProvided; }

  Type type;
};

// A demand that depends on the sizes of the inputs or on data.
struct Require final : Op {
  Require(Condition condition, const char* message_format, Code code)
      : condition(condition), message_format(message_format), code(code) {}

  std::string_view name() const override { return "Require"; }
  std::string settings() const override { return to_string(condition); }
  Types infer(Graph&, Inputs) const override { return {}; }
  void evaluate(Evaluation& call) const override;
  Purity purity() const override { return Purity::kEffect; }

  // The finding for sizes that do not meet the demand.
  Finding make_finding(const Dim& left, const Dim& right) const;

  Condition condition;
  const char* message_format;
  Code code;
};

// A fault in a branch or a loop, which matters only if that is ever run.
struct Fail final : Op {
  explicit Fail(Finding finding) : finding(std::move(finding)) {}

  std::string_view name() const override { return "Fail"; }
  Types infer(Graph&, Inputs) const override { return {}; }
  void evaluate(Evaluation&) const override { throw Error(finding); }
  Purity purity() const override { return Purity::kEffect; }

  Finding finding;
};

}  // namespace trueshape
