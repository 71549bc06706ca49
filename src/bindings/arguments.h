// The parts that the requests and results of several calls have in common.
#pragma once

#include "bindings/record.h"
#include "trueshape/training.h"

namespace trueshape::bindings {

// For each input, its name and its sizes. A size that is a name, -1 or absent is free.
using Shapes = std::vector<std::pair<std::string, std::vector<std::optional<ReportedDim>>>>;

// Gives each free size a name, if it has none.
std::vector<NamedShape> named_shapes(const Shapes& shapes);

struct LabelledData {
  std::vector<Data> inputs;
  std::vector<Data> labels;
  std::vector<Data> weights;
  TRUESHAPE_FIELDS(inputs, labels, weights)

  Samples samples() const { return {inputs, labels, weights}; }
};

// Returns empty for a number that is not finite. The packages report such a difference as absent.
std::optional<double> if_finite(std::optional<double> number);

}  // namespace trueshape::bindings
