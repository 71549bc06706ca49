// What is known of values before any run: constants, computed only on demand, and the elements of
// the small tensors that carry sizes.
#pragma once

#include "core/ir/node.h"

namespace trueshape {

// Fills in what follows from a new node's inputs. Its types are already inferred.
void propagate_knowledge(Node& node);

Tensor compute_constant(Value value);

// Runs the reference evaluation of `op`, which is pure, outside any plan.
std::vector<Tensor> evaluate_op(const Op& op, std::vector<Tensor> inputs, const Types& outputs);

// How many elements a tensor of this type has, if it is small enough for them to be followed.
std::optional<int64_t> tracked_element_count(const Type& type);

Elements elements_of(const Tensor& tensor);

// Op::elements for an op that only moves the elements of its first `data_inputs` inputs: its own
// evaluation is run on their positions, so that there is no second account of what goes where.
std::optional<Elements> move_elements(const Node& node, int data_inputs);

}  // namespace trueshape
