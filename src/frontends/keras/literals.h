// Python's constants, as a configuration spells them, and their way into the graph.
#pragma once

#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

// Without the wrappers of tuples, arrays and tensors, at any depth.
Json plain(const Json& json);

// In the dtype that its wrapper names, or else as bool, int64, float64 or string.
Tensor literal(const LayerCall& call, const Json& json);

// Whether it is a Python number or a list of such, which takes the dtype of the tensor beside it.
bool is_untyped(const Operand& operand);

bool is_list(const Operand& operand);
// The items of a list, or else the operand itself.
std::vector<Operand> items_of(const Operand& list);
// None if it has no such key.
Operand member_of(const Operand& dictionary, std::string_view key);

// A tensor, a constant, or a list of those, stacked. Without a `dtype`, untyped numbers are int32
// or float32.
Value tensor_of(const LayerCall& call, const Operand& operand, DType dtype = DType::kUnknown);
// All in the one dtype that Keras promotes them to.
Values promoted_tensors(const LayerCall& call, const std::vector<Operand>& operands);

}  // namespace trueshape::keras
