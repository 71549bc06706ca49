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

// Recurrent layers that are stateful start anew.
void reset_states(Context& context);

// The names under which `predict` of TensorFlow.js would return the outputs, if it would.
std::vector<std::string> output_keys(Context& context);

}  // namespace trueshape::bindings
