// Reads and writes an optimizer's state, which a file holds as a plain list of tensors.
#pragma once

#include "frontends/keras/architecture.h"
#include "train/objective/optimizer.h"

namespace trueshape::keras {

// The name under which an optimizer keeps the slots of a stored weight.
std::string name_in_optimizer(OwnedWeight weight);

// Empty if the document's saved state does not fit this optimizer and these weights.
std::optional<OptimizerState> read_state(const Document& document, const Optimizer& optimizer);

// For each of the optimizer's variables, the place in the document of the weight that it is a slot
// of. The others, such as the count of steps, have none.
std::vector<std::optional<size_t>> owners_of_state(const Document& document,
                                                   const Optimizer& optimizer);

// A variable that `state` lacks is stored with its initial value.
void store_state(Document& document, const Optimizer& optimizer, const OptimizerState& state);

}  // namespace trueshape::keras
