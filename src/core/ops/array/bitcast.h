// Reading a tensor's bytes as another type, which is also how complex numbers are taken apart.
#pragma once

#include "core/ir/graph.h"

namespace trueshape::ops {

// Casting to a narrower type adds a last axis, and casting to a wider type removes it.
struct Bitcast final : Op {
  explicit Bitcast(DType to) : to(to) {}

  std::string_view name() const override { return "Bitcast"; }
  Types infer(Graph& graph, Inputs in) const override;
  void evaluate(Evaluation& call) const override;

  DType to;
};

Value bitcast(Value x, DType to);

// From two float32 tensors, which broadcast.
Value make_complex(Value real, Value imaginary);
// Each of these is float32 for a complex64 `x`.
Value real_part(Value x);
Value imaginary_part(Value x);
Value magnitude(Value x);

}  // namespace trueshape::ops
