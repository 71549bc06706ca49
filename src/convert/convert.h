// Turning a model into one of another format, in memory.
#pragma once

#include "frontends/model_file.h"

namespace trueshape {

struct ConversionTarget {
  Format format = Format::kSavedModel;
  std::optional<int> keras_version;
  // Which signature and outputs, and what shapes the inputs are to have.
  LowerOptions part;
  // For TensorFlow.js.
  bool skips_op_check = false;
  bool keeps_debug_ops = false;
  // The optimizer's state. By default it is left out only for TensorFlow.js.
  std::optional<bool> includes_optimizer;
};

struct Converted {
  ModelFile model;
  // What to ask of the result for the source's inputs and outputs, in the source's order.
  LowerOptions part;
  // What was left out or could not be checked.
  std::vector<Finding> notes;
  // Whether it takes batches that the source does not, so that the two agree only at the old size.
  bool is_rebatched = false;
};

// Throws if the target cannot hold the model. The result may read its weights from the source's
// files. Nothing is run, so nothing is verified.
Converted convert_model(const ModelFile& source, const ConversionTarget& target);
// The whole model. One that has the format already changes only as far as the newest Keras needs.
ModelFile convert_model(const ModelFile& source, Format format);

}  // namespace trueshape
