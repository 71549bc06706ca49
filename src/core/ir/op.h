#pragma once

#include <string>
#include <string_view>

#include "core/ir/evaluation.h"
#include "core/ir/value.h"

namespace trueshape {

using Types = std::vector<Type>;

// One kind of computation with its settings. Everything about it is in one class: its only shape
// rule, a plain evaluation that defines its result, and its gradient.
class Op {
 public:
  enum class Purity : uint8_t {
    kPure,      // a function of its inputs alone, so it may be folded
    kVolatile,  // also reads state, chance or a size that is known late
    kEffect,    // runs, in its place, even if nothing uses its outputs
  };

  enum class Storage : uint8_t {
    kAllocated,  // evaluate() finds its outputs ready, with unspecified contents
    kView,       // the output is the first input under another shape; nothing is evaluated
    kProvided,   // evaluate() assigns each output a Tensor that owns its elements
  };

  Op() = default;
  Op(const Op&) = default;
  Op& operator=(const Op&) = default;
  virtual ~Op() = default;

  virtual std::string_view name() const = 0;

  // The settings that the name and the outputs' types do not show, as the graph printer writes
  // them: "axis=1, reversed=true".
  virtual std::string settings() const { return {}; }

  // The shape rule: makes its demands of `graph` and returns the outputs' types. A size that
  // depends on data is a Graph::fresh_size(), and then the op's storage is kProvided.
  virtual Types infer(Graph& graph, Inputs in) const = 0;

  // The reference: simple, for every dtype. It folds constants and is the kernels' oracle.
  virtual void evaluate(Evaluation& call) const = 0;

  // Given the gradients of `node`'s outputs, null where none flows, builds those of its inputs.
  virtual Values gradient(Node& node, Inputs output_gradients) const;

  // Follows sizes through a small result whose inputs are not all constants.
  virtual std::optional<Elements> elements(const Node& /*node*/) const { return std::nullopt; }

  virtual Purity purity() const { return Purity::kPure; }
  virtual Storage storage() const { return Storage::kAllocated; }

  // Whether the only output may take the memory of this input, if nothing else needs that.
  virtual bool may_overwrite(int /*input*/) const { return false; }

  // Arithmetic operations in one evaluation, where they matter more than memory does.
  virtual double flops(const Evaluation& /*call*/) const { return 0; }
};

// The purity of an op whose settings hold `sizes` that its outputs' shapes do not show.
Op::Purity purity_with(std::span<const Dim> sizes);

}  // namespace trueshape
