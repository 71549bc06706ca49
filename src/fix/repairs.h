// Each repair edits the model if it has the fault, and records what it changed in `changes`.
#pragma once

#include "frontends/model_file.h"
#include "trueshape/fix.h"

namespace trueshape::fixing {

using Changes = std::vector<Change>;

bool has_labels(const FixOptions& options);

// These two put a graph in inference mode.
void repair_batch_norms(ModelFile& model, const FixOptions& options, Changes& changes);
void repair_dropouts(ModelFile& model, const FixOptions& options, Changes& changes);
// Writes the options' shapes into the model, and drops stale stored shapes. Returns whether
// constants that held the old batch size had to change.
bool repair_shapes(ModelFile& model, const FixOptions& options, Changes& changes);
// Makes the edits that a check suggests, as far as the options allow them.
void apply_suggestions(ModelFile& model, const FixOptions& options, Changes& changes);
void repair_for_target(ModelFile& model, const FixOptions& options, Changes& changes);

// The model, converted to `format` and back, and cut and shaped as `part` says.
ModelFile round_trip(Format format, const ModelFile& model, const LowerOptions& part);

}  // namespace trueshape::fixing
