#pragma once

#include "trueshape/target.h"
#include "trueshape/training.h"

namespace trueshape {

struct FixOptions : Options {
  std::optional<Target> target;
  // The format of the result. By default, the model keeps its format.
  std::optional<Format> format;
  // If labels are given, the loss is changed to fit them.
  Samples samples;
  std::vector<NamedShape> label_shapes;
  // The loss that the model will be trained with, if that is not its saved loss. When this is set,
  // only layers are changed to fit the labels.
  std::string loss;
  // Whether layers may be changed to fit the labels, after which the model needs training.
  bool changes_layers = false;
  // Inputs from which to estimate the statistics that batch normalisation has lost.
  std::vector<Data> calibration;
  std::optional<int> threads;
};

struct Change {
  std::string description;
  // Whether the change is expected to alter the model's outputs.
  bool changes_numbers = false;
};

struct Fix {
  // The report on the repaired model, including any faults that could not be repaired.
  Report report;
  std::vector<Change> changes;
  // The largest change in an output on sample input, relative to that output's largest value. It is
  // empty unless both models run.
  std::optional<double> difference;
  // The repaired model. It is empty if the verdict is an error.
  std::optional<Model> model;
};

// Repairs what it can, and checks the result. The shapes in `options` are written into the model.
Fix fix(const Model& model, const FixOptions& options = {});

}  // namespace trueshape
