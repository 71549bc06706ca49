// What `run` says of an output that it does not save.
#pragma once

#include "io/containers/json.h"
#include "trueshape/predictor.h"

namespace trueshape::cli {

// Describes the output's shape, its range (or its values if few), and a classifier's top five.
std::string describe_output(const NamedTensor& output);
// Adds the range and the top five to an output's entry in a report.
void add_output_summary(const Tensor& tensor, Json& entry);

}  // namespace trueshape::cli
