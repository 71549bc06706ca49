// The files of Keras's `save_weights` and `load_weights`.
#pragma once

#include "api/weights.h"

namespace trueshape {

// The path's ending chooses between `.weights.h5` and Keras 2's older `.h5`.
void write_weight_file(const Model& model, const std::filesystem::path& path);

struct WeightFile {
  // Reads either kind of file, or a whole Keras model. Throws unless it has a value for each of the
  // model's weights.
  WeightFile(const Model& model, const std::filesystem::path& path);

  NewValues weights;
  // Empty unless the file has a value of the right shape for each variable that the model's
  // optimizer has stored.
  NewValues optimizer_values;
  std::optional<double> learning_rate;  // if it is among those
};

}  // namespace trueshape
