// Small gradients vanish in half floats, so Keras multiplies the loss by a large number, and
// divides the gradients by it again.

#pragma once

#include "train/objective/optimizer_variable.h"

namespace trueshape::keras {

class LossScale {
 public:
  LossScale(const Optimizer& optimizer, const OptimizerState& resumed, Graph& graph);

  // A float32 scalar, or null if the loss is not scaled.
  Value factor() const { return scale_.old; }
  // Halves the scale if a gradient has overflowed, and doubles it after enough steps without that.
  // Returns whether the step counts, or null if the scale is fixed and all steps do.
  Value adapt_to(const Values& gradients) const;

 private:
  LossScaling scaling_;
  bool may_fall_below_one_;
  OptimizerVariable scale_;
  OptimizerVariable good_steps_;
};

// Whether `model.compile` would wrap the optimizer of this model in one that scales the loss.
bool computes_in_mixed_float16(const Document& document);
// Returns the optimizer inside a loss-scaling wrapper if the file implies one without stating it.
Json with_implied_scaling(const Json& optimizer, const Document& document);
// Wraps a serialised optimizer in a loss-scaling optimizer with Keras's default settings.
Json with_loss_scaling(const Json& optimizer, const Document& document);

}  // namespace trueshape::keras
