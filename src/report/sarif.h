#pragma once

#include "io/containers/json.h"
#include "trueshape/finding.h"

namespace trueshape::report {

// Findings about the file `model` as a SARIF 2.1.0 log, which code-scanning services read.
Json to_sarif(const std::vector<Finding>& findings, std::string_view model);

}  // namespace trueshape::report
