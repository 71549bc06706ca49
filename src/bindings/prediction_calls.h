// The calls that run a model on the CPU.
#pragma once

#include "bindings/context.h"
#include "bindings/record.h"
#include "trueshape/predictor.h"

namespace trueshape::bindings {

struct PredictRequest {
  std::vector<Data> inputs;
  // With none, the outputs are those that the model was loaded with.
  std::vector<std::string> outputs;
  std::optional<Count> batch_size;
  TRUESHAPE_FIELDS(inputs, outputs, batch_size)
};

struct PredictResult {
  // Throws a Refusal unless the prediction's verdict is ok.
  static PredictResult of(Context& context, Prediction prediction);

  std::vector<Tensor> tensors;
  std::vector<std::string> names;
  std::optional<Report> warnings;
  TRUESHAPE_FIELDS(tensors, names, warnings)
};

PredictResult predict(Context& context, const PredictRequest& request);

// Resets the states of stateful recurrent layers.
void reset_states(Context& context);

// The keys that TensorFlow.js's `predict` would give the outputs, if it returns them by key.
std::vector<std::string> output_keys(Context& context);

}  // namespace trueshape::bindings
