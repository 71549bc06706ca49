// Findings as the JSON that docs/findings.md describes.
#pragma once

#include "io/containers/json.h"
#include "report/interface.h"
#include "trueshape/finding.h"

namespace trueshape::report {

Json to_json(const ReportedShape& shape);
Json to_json(const Finding& finding, Interface interface);

}  // namespace trueshape::report
