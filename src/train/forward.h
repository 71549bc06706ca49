// The forward pass of a task, in one form for Keras models and for graphs.
#pragma once

#include "frontends/keras/lower.h"
#include "train/task.h"

namespace trueshape::train {

struct Weight {
  std::string name;  // the optimizer's name for this weight
  VariableId variable = 0;
  Value value;  // every use of the weight derives from this value
  bool is_trained = false;
  Json regularizer;
  Json constraint;
  // Where a Keras document stores this weight.
  std::vector<size_t> places;
};

struct Forward {
  Program program;
  Values masks;  // for each output, or null
  std::vector<Weight> weights;
  std::vector<keras::RegularizedOutput> activities;
  Values added_losses;
};

Forward lower_forward(const Task& task, LowerOptions options, Pass pass);

// Whether `name` matches `pattern`, in which * stands for any text and ? for any character.
bool matches_pattern(std::string_view name, std::string_view pattern);

}  // namespace trueshape::train
