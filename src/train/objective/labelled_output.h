// Helpers that the losses and the metrics share for comparing labels with predictions.
#pragma once

#include "frontends/keras/layers/common.h"
#include "frontends/keras/release.h"
#include "train/objective/spec.h"
#include "train/ranks/rank_ops.h"

namespace trueshape::keras {

// One output of a model with its labels, which have the predictions' dtype.
struct LabelledOutput {
  Value labels;
  Value predictions;
  Value mask;     // which steps count, or null
  Value weights;  // the sample weights, or null
  Release release;
  // Set if these are only some samples of the batch, and other ranks have the rest.
  std::optional<ops::BatchShard> share;
};

// A loss or a metric for each sample, or for each of its steps.
struct Scores {
  Scores(Value values, Value mask = {}) : values(values), mask(mask) {}

  Value values;
  Value mask;              // which of them count, or null
  bool is_pooled = false;  // whether the values cover the whole batch, so all ranks agree
};

// Adds or drops a last axis of size 1, as Keras does to give labels and predictions the same rank.
LabelledOutput match_ranks(LabelledOutput pair);

// "binary_", "sparse_categorical_" or "categorical_": what Keras takes "accuracy" to mean.
std::string_view kind_of_classifier(const LabelledOutput& pair);

// Demands that the labels have this shape.
void require_label_shape(Value labels, const Shape& shape);
// Demands that labels and predictions broadcast together, and warns if either has to be expanded.
void require_broadcast(const LabelledOutput& pair);

// The labels as one class number for each vector along `axis` of the predictions.
Value class_numbers(const LabelledOutput& pair, int64_t axis = -1);
// One-hot rows of length `count` for the whole `numbers`, in the dtype of `numbers`.
Value one_hot(Value numbers, const Dim& count);

// Multiplies values by weights, and either may be null. The operand with fewer axes gets axes of
// size 1 at its end, so that it broadcasts.
Value weigh(Value values, Value weights);
// Ones where every given mask is set, and zeros elsewhere. Null if both masks are null.
Value both_masks(Value first, Value second, DType dtype);

Value total(Value x);
Value element_count(Value x);
// Gives zero where the divisor is zero.
Value divide_or_zero(Value dividend, Value divisor);

// `value`, whose derivative by `x` is taken to be `slope`. `value` broadcasts against `x`.
Value with_custom_gradient(Value value, Value x, Value slope);

}  // namespace trueshape::keras
