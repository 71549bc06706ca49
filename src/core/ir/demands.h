// Demands on whole values, which rules and expansions share. Each throws a finding if it is
// refuted.
#pragma once

#include "core/ir/graph.h"

namespace trueshape {

// `role` names the value in the message: "the input", "the kernel".
void require_rank(Value x, int rank, std::string_view role);
void require_min_rank(Value x, int rank, std::string_view role);

// `x`, which must have this rank. If it is opaque, a stand-in with free sizes is returned instead,
// so that checking picks up again after an unsupported op. `dtype` is used if that is unknown too.
Value with_rank(Value x, int rank, DType dtype = DType::kFloat32);

// Returns the dtype that they share.
DType require_same_dtype(Inputs values);
void require_float(Value x, std::string_view role);
void require_integer(Value x, std::string_view role);
// Floats, integers and complex numbers.
void require_number(Value x, std::string_view role);

// Returns the simpler size of each axis.
Shape require_same_shape(Graph& graph, const Shape& a, const Shape& b);
// NumPy's broadcasting.
Shape broadcast_shapes(Graph& graph, const Shape& a, const Shape& b);

// For an operand that is really a setting, such as an axis. One that depends on data is
// unsupported.
Tensor require_constant(Value x, std::string_view role);

}  // namespace trueshape
