#pragma once

#include "frontends/model_file.h"
#include "train/objective/compilation.h"
#include "trueshape/training.h"

namespace trueshape::train {

// A model and how to train it: the model's own compilation, overridden by the user's objective.
struct Task {
  ModelFile model;
  keras::Compilation compilation;
  keras::OptimizerState resumed;
  // Whether the metrics are the user's choice. The file's own are left out if they are unsupported.
  bool has_chosen_metrics = false;
  bool has_new_head = false;  // whether the last layer was replaced, and so knows no classes
  std::vector<std::string> frozen;
  std::map<int64_t, double> class_weights;
  // Notes for the user on how the model's settings and the objective were combined.
  std::vector<std::string> adjustments;
  // The threads that read the data and run the steps. By default, one for each usable core.
  std::optional<int> threads;
};

enum class Pass : uint8_t { kTrain, kEvaluate };

Task make_task(const ModelFile& model, const Objective& objective, Pass pass,
               std::optional<int> threads = {});

// The default optimizer of `model.compile`, as the document would store it. `document` may be null.
Json default_optimizer(const keras::Document* document);

// Makes `loss`, a name or Keras's JSON, the task's loss.
void choose_loss(Task& task, const Json& loss);

}  // namespace trueshape::train
