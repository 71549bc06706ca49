// Reads the Python constants in a configuration, and turns them into values of the graph.
#pragma once

#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

// Strips Keras's wrappers for tuples, arrays and tensors, at any depth.
Json plain(const Json& json);

// Makes a tensor of the dtype that the constant's wrapper names, or else of bool, int64, float64 or
// string.
Tensor literal(const LayerCall& call, const Json& json);

// Whether `operand` is a Python number or a list of them, which adopts the dtype of the tensor that
// it is combined with.
bool is_untyped(const Operand& operand);

bool is_list(const Operand& operand);
// The items of a list, or else the operand itself.
std::vector<Operand> items_of(const Operand& list);
// Returns None if the dictionary has no such key.
Operand member_of(const Operand& dictionary, std::string_view key);

// Makes one tensor from a tensor, a constant, or a list of these, which is stacked. Without a
// `dtype`, untyped numbers become int32 or float32.
Value tensor_of(const LayerCall& call, const Operand& operand, DType dtype = DType::kUnknown);
// Converts the operands to tensors of the common dtype that Keras promotes them to.
Values promoted_tensors(const LayerCall& call, const std::vector<Operand>& operands);

}  // namespace trueshape::keras
