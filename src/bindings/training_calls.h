// The calls that train and evaluate a model, a batch at a time. A training is `begin_training`,
// and then `advance` until it has finished, with a `step` for each batch that a phase wants. An
// evaluation is `begin_evaluation` on a copy of the model, and then its steps.
#pragma once

#include "bindings/arguments.h"
#include "bindings/context.h"
#include "bindings/host.h"
#include "train/phase.h"

namespace trueshape::bindings {

// The fields of an Objective. What is left empty stays as the model was saved.
struct CompileRequest {
  std::string loss;
  std::string optimizer;
  std::vector<std::string> metrics;
  std::optional<double> learning_rate;
  std::vector<std::string> frozen;
  std::optional<Count> classes;
  std::optional<std::string> loss_weights;
  TRUESHAPE_FIELDS(loss, optimizer, metrics, learning_rate, frozen, classes, loss_weights)
};

void compile(Context& context, const CompileRequest& request);

struct SamplesFirst {
  std::vector<Tensor> labels;
  std::vector<Tensor> weights;
  TRUESHAPE_FIELDS(labels, weights)
};

// The packages cut arrays into batches along their first axis. If the labels have their samples on
// another axis, this moves the samples to the first. Otherwise the result is empty.
SamplesFirst put_samples_first(Context& context, const LabelledData& request);

struct CheckSamplesRequest {
  LabelledData data;
  bool trains = false;
  Count batch_size;
  TRUESHAPE_FIELDS(data, trains, batch_size)
};

struct CheckSamplesResult {
  std::optional<Report> warnings;
  TRUESHAPE_FIELDS(warnings)
};

// When all samples are known beforehand, this refuses any that do not fit before the first step.
CheckSamplesResult check_samples(Context& context, const CheckSamplesRequest& request);

// The names of the figures that `step` would give for such a batch.
std::vector<std::string> name_figures(Context& context, const LabelledData& request);

// Has the next step lower the model again, for when its Python code would now be traced
// differently.
void rebuild_steps(Context& context);

struct BeginTrainingRequest {
  int64_t epochs = 1;
  int64_t initial_epoch = 0;
  bool validates = false;
  TRUESHAPE_FIELDS(epochs, initial_epoch, validates)
};

void begin_training(Context& context, const BeginTrainingRequest& request);
void begin_evaluation(Context& context);
// Comes before a training step outside any epoch, whose figures are to cover only its own batch.
void begin_batch(Context& context);

struct StepRequest {
  LabelledData batch;
  std::vector<std::pair<int64_t, double>> class_weights;
  TRUESHAPE_FIELDS(batch, class_weights)
};

// The loss or a metric. Some metrics have a number for each class or threshold.
struct NamedFigure {
  std::string name;
  std::variant<double, std::vector<double>> value;
  TRUESHAPE_FIELDS(name, value)
};

struct StepResult {
  std::vector<NamedFigure> figures;
  std::optional<Report> warnings;
  TRUESHAPE_FIELDS(figures, warnings)
};

StepResult step(Context& context, const StepRequest& request);

struct AdvanceRequest {
  // Whether the user has asked to stop. The current epoch is still validated and reported.
  bool stop = false;
  TRUESHAPE_FIELDS(stop)
};

// The fields of a Trainer::NextPhase.
struct NextPhase {
  train::Phase phase = train::Phase::kReady;
  int64_t epoch = 0;
  std::vector<NamedFigure> figures;
  TRUESHAPE_FIELDS(phase, epoch, figures)
};

// A phase is passed as its name.
inline constexpr std::array kPhaseNames = {"ready", "training", "validating", "epoch_ended",
                                           "finished"};
Host::Value pack(Host& host, train::Phase phase);

NextPhase advance(Context& context, const AdvanceRequest& request);

// `rate` is empty if the optimizer follows a schedule.
struct LearningRate {
  std::optional<double> rate;
  TRUESHAPE_FIELDS(rate)
};

struct LearningRateRequest {
  std::optional<double> new_rate;
  TRUESHAPE_FIELDS(new_rate)
};

LearningRate learning_rate(Context& context, const LearningRateRequest& request);

}  // namespace trueshape::bindings
