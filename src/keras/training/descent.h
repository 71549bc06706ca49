// One step of an optimizer, as part of the graph.
#pragma once

#include "ir/graph.h"
#include "keras/training/optimizer.h"

namespace trueshape::keras {

// A weight that has a gradient.
struct Trainee {
  std::string name;  // unique in the model
  VariableId variable = 0;
  Value weight;
  Value gradient;
  Json constraint;
};

// Clips the gradients, decays, moves, averages and constrains the weights, and counts the step.
// The optimizer's variables begin as `resumed` has them.
void descend(const Optimizer& optimizer, std::vector<Trainee> trainees,
             const OptimizerState& resumed);

}  // namespace trueshape::keras
