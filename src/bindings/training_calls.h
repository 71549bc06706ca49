// The calls that train and evaluate a model, a batch at a time.
#pragma once

#include "bindings/arguments.h"
#include "bindings/context.h"

namespace trueshape::bindings {

// The fields of an Objective. What is left empty stays as the model was saved.
struct CompileRequest {
  std::string loss;
  std::string optimizer;
  std::vector<std::string> metrics;
  std::optional<double> learning_rate;
  std::vector<std::string> frozen;
  std::optional<Count> classes;
  TRUESHAPE_FIELDS(loss, optimizer, metrics, learning_rate, frozen, classes)
};

void compile(Context& context, const CompileRequest& request);

struct SamplesFirst {
  std::vector<Tensor> labels;
  std::vector<Tensor> weights;
  TRUESHAPE_FIELDS(labels, weights)
};

// The packages cut arrays into batches along their first axis. If the labels have their samples on
// another, this moves them there. Otherwise the result is empty.
SamplesFirst put_samples_first(Context& context, const LabelledData& request);

struct BeginRequest {
  // Empty if the samples are not known beforehand.
  LabelledData data;
  bool trains = false;
  std::optional<Count> batch_size;
  TRUESHAPE_FIELDS(data, trains, batch_size)
};

struct BeginResult {
  std::optional<Report> warnings;
  TRUESHAPE_FIELDS(warnings)
};

BeginResult begin(Context& context, const BeginRequest& request);

struct StepRequest {
  LabelledData batch;
  std::vector<std::pair<int64_t, double>> class_weights;
  bool begins_epoch = false;
  TRUESHAPE_FIELDS(batch, class_weights, begins_epoch)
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
void finish(Context& context);

// There is none if the optimizer follows a schedule.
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
