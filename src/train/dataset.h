// Samples, matched with a model's inputs and targets. Arrays stay in their files, in their own
// dtype.
#pragma once

#include "check/bound_model.h"
#include "train/step.h"

namespace trueshape::train {

// What findings call labels of which the user gave only the shape.
inline constexpr const char* kSourceOfLabelShape = "the label array";

// The data for one parameter of a step. One without axes is the same for all samples.
struct Column {
  std::string source;  // what findings call it
  ReportedShape shape;
  DType dtype = DType::kFloat32;  // that the step takes
  // All the samples. A column that has neither this nor `load` is only a shape.
  Tensor array;
  // One sample, with a first axis of size 1. Any thread may call it.
  std::function<Tensor(int64_t sample)> load;
  // Set if these are labels or weights for an output that does not start with the batch.
  std::optional<LabelLayout> layout;
  std::vector<std::string> header;  // if it comes from a table of numbers that has one
  int64_t named_classes = 0;        // how many, if these labels are names that set the numbering

  static Column of(std::string source, const Tensor& array, DType dtype = DType::kFloat32);
  bool has_rows() const { return shape && !shape->empty(); }
  // Empty if it has no rows, or their number is free.
  std::optional<int64_t> rows() const;
};

struct Dataset {
  // For a batch of this size, or with none as the columns are.
  StepShapes shapes_at(const std::optional<ReportedDim>& batch) const;
  // Inputs, labels and weights, in the order of a step's parameters.
  std::vector<const Column*> columns() const;
  // The batch size that the model has fixed, if it has.
  std::optional<int64_t> declared_batch() const;

  std::shared_ptr<const checking::BoundModel> bound_model;
  LabelLayouts layouts;  // of the bound model's outputs
  std::vector<keras::TrainingTarget> targets;
  std::vector<Column> inputs;
  std::vector<Column> labels;   // for each training target
  std::vector<Column> weights;  // for each training target, or none
  // The names of the classes, if they come from folders or from words in a table.
  std::vector<std::string> classes;
  std::vector<std::string> adjustments;
};

// Named classes get the numbers that they have in `classes`, unless that is empty. The task must
// outlive the dataset.
Dataset read_dataset(const Task& task, const Options& options, const Samples& samples,
                     std::span<const std::string> classes = {});

// Throws if a table of `validation` has the columns of its table in `training` in another order.
void require_same_column_order(const Dataset& training, const Dataset& validation);

// For a batch whose inputs have the names that those of `earlier` had, which is much quicker.
Dataset read_next_batch(const Task& task, const Options& options, const Samples& batch,
                        std::shared_ptr<const checking::BoundModel> earlier, LabelLayouts layouts);

// For a check, which can do without values. Without any labels, they have the shape that fits.
Dataset dataset_from_shapes(const Task& task, const Options& options, const Samples& samples,
                            std::span<const NamedShape> label_shapes);

}  // namespace trueshape::train
