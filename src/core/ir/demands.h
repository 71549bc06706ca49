// Demands on whole values, which rules and expansions share. Each throws a finding if it is
// refuted.
#pragma once

#include "core/ir/graph.h"

namespace trueshape {

// `role` names the value in the message: "the input", "the kernel".
void require_rank(Value x, int rank, std::string_view role);
void require_min_rank(Value x, int rank, std::string_view role);

// Demands this rank of `x`, and returns `x`. If `x` is opaque, it returns a stand-in with free
// sizes instead, so that checking resumes after an unsupported op. The stand-in has `dtype` if the
// dtype of `x` is unknown too.
Value with_rank(Value x, int rank, DType dtype = DType::kFloat32);

// Returns the dtype that they share.
DType require_same_dtype(Inputs values);
void require_float(Value x, std::string_view role);
void require_integer(Value x, std::string_view role);
// Accepts floats, integers and complex numbers.
void require_number(Value x, std::string_view role);

// Returns the shape, with the simpler of the two expressions for each axis.
Shape require_same_shape(Graph& graph, const Shape& a, const Shape& b);
// NumPy's broadcasting.
Shape broadcast_shapes(Graph& graph, const Shape& a, const Shape& b);

// Returns the value of an operand that is really a setting, such as an axis. If it depends on data,
// this throws an `unsupported-op` finding.
Tensor require_constant(Value x, std::string_view role);

}  // namespace trueshape
