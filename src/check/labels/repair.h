// Carrying out the edits that findings suggest, for a trial or for good.
#pragma once

#include "train/task.h"

namespace trueshape::train {

// The actions of one suggestion.
using Repairs = std::vector<Action>;

// The layer that the action changes, after which the model computes something else. Null if it
// changes none.
const std::string* layer_changed_by(const Action& repair);

// Edits the document. An action that is no edit does nothing, and a graph has no place for any.
void apply_repair(const Action& repair, ModelFile& model);

// A change of loss alone is certain, since the model goes on predicting the same.
Suggestion suggest_repairs(const Repairs& repairs);

Task with_repairs(Task task, const Repairs& repairs);

}  // namespace trueshape::train
