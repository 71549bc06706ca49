// How labels meet predictions: what the losses and the metrics share.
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
  Value weights;  // of the samples, or null
  Release release;
  // Set if these are only some samples of the batch, and other ranks have the rest.
  std::optional<ops::BatchShard> share;
};

// A loss or a metric for each sample, or for each of its steps.
struct Scores {
  Scores(Value values, Value mask = {}) : values(values), mask(mask) {}

  Value values;
  Value mask;              // which of them count, or null
  bool is_pooled = false;  // whether each is of the whole batch, and so the same on all ranks
};

// Adds or drops a last axis of size 1 where Keras does so to give both one rank.
LabelledOutput match_ranks(LabelledOutput pair);

// "binary_", "sparse_categorical_" or "categorical_": what Keras takes "accuracy" to mean.
std::string_view kind_of_classifier(const LabelledOutput& pair);

// Demands that the labels have this shape.
void require_label_shape(Value labels, const Shape& shape);
// Demands that labels and predictions broadcast, and warns if either is stretched.
void require_broadcast(const LabelledOutput& pair);

// The labels as one class number for each vector along `axis` of the predictions.
Value class_numbers(const LabelledOutput& pair, int64_t axis = -1);
// Rows of `count` numbers of the same dtype, with a 1 at each of the whole `numbers`.
Value one_hot(Value numbers, const Dim& count);

// The product of two sets of weights, of which either may be null. The one with fewer axes counts
// for all positions on the last ones.
Value weigh(Value values, Value weights);
// Ones where all of the given masks are set; null if both are.
Value both_masks(Value first, Value second, DType dtype);

Value total(Value x);
Value element_count(Value x);
// Zero where the divisor is.
Value divide_or_zero(Value dividend, Value divisor);

// `value`, whose derivative by `x` is taken to be `slope`. `value` broadcasts against `x`.
Value with_custom_gradient(Value value, Value x, Value slope);

}  // namespace trueshape::keras
