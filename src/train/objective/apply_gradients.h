// One step of an optimizer, as part of the graph.
#pragma once

#include "core/ir/graph.h"
#include "train/objective/loss_scale.h"

namespace trueshape::keras {

// A weight that has a gradient.
struct WeightWithGradient {
  std::string name;  // unique in the model
  VariableId variable = 0;
  Value weight;
  Value gradient;
  Json constraint;
};

// Whether this is the gradient of an embedding, which TensorFlow keeps as a row for each lookup.
bool is_sparse(Value gradient);

// Clips the gradients, applies weight decay, the update, averaging and constraints to the weights,
// and counts the step. The optimizer's variables start from `resumed`. The gradients are those of
// the scaled loss.
void apply_gradients(const Optimizer& optimizer, std::vector<WeightWithGradient> trained_weights,
                     const OptimizerState& resumed, const LossScale& scale);

}  // namespace trueshape::keras
