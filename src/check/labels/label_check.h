// Diagnoses mismatches among one output of a model, its loss and its labels.
#pragma once

#include "check/labels/label_values.h"
#include "check/labels/repair.h"
#include "train/objective/losses.h"

namespace trueshape::train {

class LabelCheck {
 public:
  // `step` must be built for `task` at `shapes`, with a built-in Keras loss for this `target`.
  LabelCheck(const Task& task, const Dataset& dataset, const StepShapes& shapes,
             const StepGraph& step, size_t target);

  const LossTerm& loss_term() const { return step_.loss_terms[target_]; }
  const keras::Spec& loss() const { return *loss_term().loss; }
  keras::LossRule::Labels form() const { return keras::find_loss(loss())->labels; }
  Value predictions() const { return loss_term().pair.predictions; }
  const Shape& label_shape() const { return loss_term().pair.labels.shape(); }
  const std::string& source() const { return dataset_.labels[target_].source; }
  const LabelValues& values() const { return values_; }
  const std::string& output_name() const;
  // How many classes the predictions tell apart, or how many numbers they have for each label.
  const Dim& classes() const;

  // The layers from the output back to an input. Empty for a graph, or for user-chosen outputs.
  std::vector<const keras::Layer*> layers_behind_output() const;
  // The last layer with weights before the output, or null if none can be resized.
  const keras::Layer* head() const;
  // Whether the model's inputs have no free size but the batch.
  bool has_fixed_samples() const;

  Action another_loss(const Json& loss) const;
  // The same loss with one setting changed.
  Action loss_with(std::string_view key, const Json& value) const;
  // The repair that resizes head() to `units`. Empty if there is no head.
  Repairs resized_head(int64_t units) const;

  // Whether the loss fits the labels once the repairs are made.
  bool is_fixed_by(const Repairs& repairs) const;

  // Makes a finding about this loss, with a trace from the model's output to the labels. It
  // suggests `repairs`, which the caller must have tested. It blames the layer that they change, or
  // else the labels.
  Finding diagnosis(Code code, Severity severity, std::string message,
                    const Repairs& repairs) const;

 private:
  std::string describe_labels() const;
  // The label shape that the loss needs. Empty for a loss whose labels may have any length.
  std::optional<Shape> wanted_shape() const;
  // The Keras model, or null for a graph or if the user chose the outputs.
  const keras::Layer* model() const;

  const Task& task_;
  const Dataset& dataset_;
  const StepShapes& shapes_;
  const StepGraph& step_;
  size_t target_;
  LabelValues values_;
  // Built lazily, since each output has a LabelCheck and most have no fault to explain.
  mutable std::unique_ptr<keras::Architecture> architecture_;
};

// Makes a column the finding's cause.
void blame_column(Finding& finding, const Column& column, std::optional<int> axis = {});

// Whether a step's loss for this training target was built without a complaint about the labels'
// shape.
bool shapes_agree(const StepGraph& step, size_t target);

}  // namespace trueshape::train
