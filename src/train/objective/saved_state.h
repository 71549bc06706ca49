// An optimizer's state in a file, which holds it as a bare list.
#pragma once

#include "frontends/keras/architecture.h"
#include "train/objective/optimizer.h"

namespace trueshape::keras {

// What an optimizer knows a stored weight by.
std::string name_in_optimizer(OwnedWeight weight);

// Empty if the document has state that is not this optimizer's for these weights.
std::optional<OptimizerState> read_state(const Document& document, const Optimizer& optimizer);

// What `state` lacks is stored as it begins.
void store_state(Document& document, const Optimizer& optimizer, const OptimizerState& state);

}  // namespace trueshape::keras
