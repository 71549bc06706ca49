// What only the Python and JavaScript packages have to ask of a model.
#pragma once

#include "trueshape/model.h"
#include "trueshape/training.h"

namespace trueshape {

// The names under which `predict` of TensorFlow.js would return the outputs, if it would.
std::vector<std::string> structured_output_keys(const Model& model, const Options& options);

// The packages cut arrays into batches along their first axis. If the labels have their samples
// elsewhere, these are the labels and then the weights with their samples first, in the order of
// the outputs. Otherwise there are none.
std::vector<Tensor> labels_with_samples_first(const Model& model, const Samples& samples,
                                              const Objective& objective, const Options& options);

}  // namespace trueshape
