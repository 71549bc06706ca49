// What `run` says of an output that it does not save.
#pragma once

#include "io/containers/json.h"
#include "trueshape/predictor.h"

namespace trueshape::cli {

// Its shape, its range or, if there are few, its values, and a classifier's top five.
std::string describe_output(const NamedTensor& output);
// Adds the range and the top five to an output's entry in a report.
void add_output_summary(const Tensor& tensor, Json& entry);

}  // namespace trueshape::cli
