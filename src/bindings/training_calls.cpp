#include "bindings/training_calls.h"

#include "api/samples_first.h"
#include "bindings/live_model.h"
#include "bindings/packing.h"

namespace trueshape::bindings {
namespace {

std::vector<NamedFigure> named_figures(const Figures& figures) {
  std::vector<NamedFigure> named;
  for (const Figure& figure : figures) {
    named.push_back({figure.name, figure.value});
    if (!figure.each.empty()) named.back().value = figure.each;
  }
  return named;
}

}  // namespace

void compile(Context& context, const CompileRequest& request) {
  context.model().compile({.loss = request.loss,
                           .optimizer = request.optimizer,
                           .metrics = request.metrics,
                           .learning_rate = request.learning_rate,
                           .frozen = request.frozen,
                           .classes = request.classes,
                           .loss_weights = request.loss_weights.value_or("")});
}

SamplesFirst put_samples_first(Context& context, const LabelledData& request) {
  const LiveModel::Snapshot now = context.model().snapshot();
  auto [labels, weights] =
      labels_with_samples_first(now.model, request.samples(), now.objective, now.options);
  return {std::move(labels), std::move(weights)};
}

CheckSamplesResult check_samples(Context& context, const CheckSamplesRequest& request) {
  const train::Pass pass = request.trains ? train::Pass::kTrain : train::Pass::kEvaluate;
  return {context.accept(context.model().check(request.data.samples(), pass, request.batch_size))};
}

std::vector<std::string> name_figures(Context& context, const LabelledData& request) {
  return context.model().figure_names(request.samples());
}

void rebuild_steps(Context& context) {
  context.model().edit([](const LiveModel::Snapshot& now) {
    return EditedModel{.model = now.model, .has_new_settings = true};
  });
}

void begin_training(Context& context, const BeginTrainingRequest& request) {
  context.model().begin_epochs({request.epochs, request.initial_epoch, request.validates});
}

void begin_evaluation(Context& context) { context.model().begin_evaluation(); }

void begin_batch(Context& context) { context.model().begin_batch(); }

StepResult step(Context& context, const StepRequest& request) {
  std::map<int64_t, double> class_weights;
  for (const auto& [index, weight] : request.class_weights) {
    if (!(weight >= 0)) fail(Code::kUsage, "class {} cannot have the weight {}", index, weight);
    class_weights[index] = weight;
  }
  Assessment assessment = context.model().step(request.batch.samples(), class_weights);
  return {named_figures(assessment.figures), context.accept(std::move(assessment.report))};
}

Host::Value pack(Host& host, train::Phase phase) {
  return pack(host, std::string(kPhaseNames.at(static_cast<size_t>(phase))));
}

NextPhase advance(Context& context, const AdvanceRequest& request) {
  const auto [phase, epoch, figures] = context.model().advance(request.stop);
  return {phase, epoch, named_figures(figures)};
}

LearningRate learning_rate(Context& context, const LearningRateRequest& request) {
  return {context.model().learning_rate(request.new_rate)};
}

}  // namespace trueshape::bindings
