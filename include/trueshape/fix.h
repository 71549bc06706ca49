#pragma once

#include "trueshape/target.h"
#include "trueshape/training.h"

namespace trueshape {

struct FixOptions : Options {
  std::optional<Target> target;
  // By default the model's own.
  std::optional<Format> format;
  // With labels, the loss is made to fit them.
  Samples samples;
  std::vector<NamedShape> label_shapes;
  // The one that it will be trained with, if not its own. Then only layers are made to fit.
  std::string loss;
  // Whether layers may be changed to fit the labels, after which the model needs training.
  bool changes_layers = false;
  // Inputs from which to estimate the statistics that batch normalisation has lost.
  std::vector<Data> calibration;
  std::optional<int> threads;
};

struct Change {
  std::string description;
  // Whether the model is meant to compute something else afterwards.
  bool changes_numbers = false;
};

struct Fix {
  // On the repaired model, or on what could not be repaired.
  Report report;
  std::vector<Change> changes;
  // The largest change in an output on sample input, over its largest value, if both models run.
  std::optional<double> difference;
  // Unless the verdict is an error.
  std::optional<Model> model;
};

// Repairs what it can, and checks the result. The shapes in `options` are written into the model.
Fix fix(const Model& model, const FixOptions& options = {});

}  // namespace trueshape
