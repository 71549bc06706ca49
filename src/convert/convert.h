// Turning a model into one of another format, in memory.
#pragma once

#include "frontends/model_file.h"

namespace trueshape {

struct ConversionTarget {
  Format format = Format::kSavedModel;
  std::optional<int> keras_version;
  // Which signature and outputs, and what shapes the inputs are to have.
  LowerOptions part;
  // These two apply only to TensorFlow.js.
  bool skips_op_check = false;
  bool keeps_debug_ops = false;
  // Whether to keep the optimizer's state. By default it is left out only for TensorFlow.js.
  std::optional<bool> includes_optimizer;
  // Whether Lambdas become other layers even within one generation of Keras.
  bool replaces_lambdas = false;
};

struct Converted {
  ModelFile model;
  // The options that select the result's counterparts of the source's inputs and outputs, in order.
  LowerOptions part;
  // What was left out or could not be checked.
  std::vector<Finding> notes;
  // Whether the result takes batch sizes that the source does not. The two can then be compared
  // only at the old size.
  bool is_rebatched = false;
};

// Throws if the target cannot hold the model. The result may read its weights from the source's
// files. Nothing is run, so nothing is verified.
Converted convert_model(const ModelFile& source, const ConversionTarget& target);
// Converts the whole model. Within one format, it changes only what the newest Keras needs.
ModelFile convert_model(const ModelFile& source, Format format);

}  // namespace trueshape
