// An activation, regulariser, constraint, loss or metric that is the user's Python code.
#pragma once

#include "frontends/keras/layer_call.h"

namespace trueshape::keras {

// Each takes the annotation of the function's stand-in; see annotations.h.

// For a function of one tensor. `has_batch` says whether the first axis counts samples.
Value apply_traced_function(const Json& annotation, Value x, bool has_batch);

// What Keras gives a loss or a metric. The last two may be null.
struct JudgedBatch {
  Value labels;
  MaskedValue predictions;
  Value logits;
  Value sample_weights;
};

// Returns the loss of the batch, or the metric's result so far. A metric keeps its state in
// variables whose keys start with `state_key`, and starts anew when those are zeroed.
Value judge_with_traced_function(const Json& annotation, const JudgedBatch& batch,
                                 const std::string& state_key = {});

}  // namespace trueshape::keras
