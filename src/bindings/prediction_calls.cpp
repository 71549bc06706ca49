#include "bindings/prediction_calls.h"

#include "api/output_keys.h"
#include "bindings/live_model.h"

namespace trueshape::bindings {

PredictResult PredictResult::of(Context& context, Prediction prediction) {
  PredictResult result{.warnings = context.accept(std::move(prediction.report))};
  for (NamedTensor& output : prediction.outputs) {
    result.tensors.push_back(std::move(output.tensor));
    result.names.push_back(std::move(output.name));
  }
  return result;
}

PredictResult predict(Context& context, const PredictRequest& request) {
  const std::shared_ptr<Predictor> predictor = context.model().predictor(request.outputs);
  return PredictResult::of(context,
                           predictor->predict(request.inputs, request.batch_size, context.pause));
}

void reset_states(Context& context) { context.model().reset_states(); }

std::vector<std::string> output_keys(Context& context) {
  const LiveModel::Snapshot now = context.model().snapshot();
  return structured_output_keys(now.model, now.options);
}

}  // namespace trueshape::bindings
