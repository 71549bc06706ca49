// Small Keras models of random layers, compiled for training, each with a batch of data.
#pragma once

#include "train/task.h"

namespace trueshape::random_models {

struct RandomModel {
  // The layers, losses and optimizer, as JSON.
  std::string describe() const;

  train::Task task;
  Tensor input;
  std::vector<Tensor> labels;
  DType compute_dtype = DType::kFloat32;
};

RandomModel random_model(uint64_t seed);

}  // namespace trueshape::random_models
