#pragma once

#include "frontends/model_file.h"
#include "train/objective/compilation.h"
#include "trueshape/training.h"

namespace trueshape::train {

// A model with what it is to learn: its own compilation, as the user's objective changes it.
struct Task {
  ModelFile model;
  keras::Compilation compilation;
  keras::OptimizerState resumed;
  // Whether the metrics are the user's choice. The file's own are left out if they are unsupported.
  bool has_chosen_metrics = false;
  std::vector<std::string> frozen;
  std::map<int64_t, double> class_weights;
  // What the user should be told of how the model and the objective were combined.
  std::vector<std::string> adjustments;
  // For reading its data and for its steps. By default, the cores that the process may use.
  std::optional<int> threads;
};

enum class Pass : uint8_t { kTrain, kEvaluate };

Task make_task(const ModelFile& model, const Objective& objective, Pass pass,
               std::optional<int> threads = {});

// What `model.compile` takes if it is given none, as the document would have it. That may be null.
Json default_optimizer(const keras::Document* document);

// Makes `loss`, a name or Keras's JSON, the task's loss.
void choose_loss(Task& task, const Json& loss);

}  // namespace trueshape::train
