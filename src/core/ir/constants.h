// What is known of values before any run: constants, computed only on demand, and the elements of
// the small tensors that carry sizes.
#pragma once

#include "core/ir/node.h"

namespace trueshape {

// Works out whether a new node's outputs are constant, and their elements if they hold sizes. Its
// types must already be inferred.
void propagate_constants(Node& node);

Tensor compute_constant(Value value);

// Runs the reference evaluation of `op`, which is pure, outside any plan.
std::vector<Tensor> evaluate_op(const Op& op, std::vector<Tensor> inputs, const Types& outputs);

// Returns how many elements a tensor of this type has, if they are few enough to track one by one.
std::optional<int64_t> tracked_element_count(const Type& type);

Elements elements_of(const Tensor& tensor);

// Implements Op::elements for an op that only moves the elements of its first `data_inputs` inputs.
// It runs the op's own evaluation on the elements' positions, so the movement is defined only once.
std::optional<Elements> move_elements(const Node& node, int data_inputs);

}  // namespace trueshape
