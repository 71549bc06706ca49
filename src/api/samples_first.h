#pragma once

#include "trueshape/training.h"

namespace trueshape {

// Both are in the order of the outputs that have a loss.
struct LabelArrays {
  std::vector<Tensor> labels;
  std::vector<Tensor> weights;
};

// The packages split arrays into batches along the first axis. If the labels have their samples on
// another axis, this returns copies with the samples first. Otherwise it returns no arrays.
LabelArrays labels_with_samples_first(const Model& model, const Samples& samples,
                                      const Objective& objective, const Options& options);

}  // namespace trueshape
