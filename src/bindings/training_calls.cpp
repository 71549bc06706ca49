#include "bindings/training_calls.h"

#include "api/for_packages.h"
#include "bindings/live_model.h"

namespace trueshape::bindings {

void compile(Context& context, const CompileRequest& request) {
  context.model().compile({.loss = request.loss,
                           .optimizer = request.optimizer,
                           .metrics = request.metrics,
                           .learning_rate = request.learning_rate,
                           .frozen = request.frozen,
                           .classes = request.classes});
}

SamplesFirst put_samples_first(Context& context, const LabelledData& request) {
  const LiveModel::Snapshot now = context.model().snapshot();
  const std::vector<Tensor> all =
      labels_with_samples_first(now.model, request.samples(), now.objective, now.options);
  const auto first_weight = all.begin() + std::min(all.size(), request.labels.size());
  return {{all.begin(), first_weight}, {first_weight, all.end()}};
}

BeginResult begin(Context& context, const BeginRequest& request) {
  const auto purpose = request.trains ? Stepper::Purpose::kTrain : Stepper::Purpose::kEvaluate;
  return {
      context.accept(context.model().begin(purpose, request.data.samples(), request.batch_size))};
}

StepResult step(Context& context, const StepRequest& request) {
  std::map<int64_t, double> class_weights;
  for (const auto& [index, weight] : request.class_weights) {
    if (!(weight >= 0)) fail(Code::kUsage, "class {} cannot have the weight {}", index, weight);
    class_weights[index] = weight;
  }
  Assessment assessment =
      context.model().step(request.batch.samples(), class_weights, request.begins_epoch);
  StepResult result{.warnings = context.accept(std::move(assessment.report))};
  for (const Figure& figure : assessment.figures) {
    result.figures.push_back({figure.name, figure.value});
    if (!figure.each.empty()) result.figures.back().value = figure.each;
  }
  return result;
}

void finish(Context& context) { context.model().finish(); }

LearningRate learning_rate(Context& context, const LearningRateRequest& request) {
  return {context.model().learning_rate(request.new_rate)};
}

}  // namespace trueshape::bindings
