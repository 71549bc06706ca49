// Applies the edits that findings suggest, either to test them or to repair a model.
#pragma once

#include "train/task.h"

namespace trueshape::train {

// The actions of one suggestion.
using Repairs = std::vector<Action>;

// The layer that the action changes, after which the model computes something else. Null if it
// changes none.
const std::string* layer_changed_by(const Action& repair);

// Edits the Keras document. It does nothing for a graph, or for an action that is not an edit.
void apply_repair(const Action& repair, ModelFile& model);

// The suggestion is certain if it changes only the loss, since the predictions then stay the same.
Suggestion suggest_repairs(const Repairs& repairs);

Task with_repairs(Task task, const Repairs& repairs);

}  // namespace trueshape::train
