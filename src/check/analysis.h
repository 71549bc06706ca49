// Everything that can be said of a model and its data before anything runs.
#pragma once

#include "check/bound_model.h"
#include "trueshape/report.h"

namespace trueshape::checking {

struct Analysis {
  Report report;
  // The model at the data's shapes, unless those do not fit its inputs.
  std::optional<Program> program;
};

// The model at its declared shapes.
Report analyse(const BoundModel& bound_model);

// The model at the shapes of `data`, which BoundModel::feed gave, and the values in that data.
Analysis analyse(const BoundModel& bound_model, std::span<const InputData> data);

// A report with nothing but what was thrown before there could be an analysis.
Report report_failure(const ModelFile& model, const Error& error);

// The finding for an input of unknown rank. Its message ends in `consequence`.
Finding lack_of_shape(const Input& input, Severity severity, std::string_view consequence = {});

// Whether lowering found nothing that is certain to fail.
bool has_no_errors(const Program& program);

// Whether `trial` is rid of `fault`, which `before` has, and has no error that `before` lacks.
bool is_fixed_in(const Program& trial, const Program& before, const Fault& fault);

// Puts errors first, and takes "error" off what is merely unsupported.
void normalize_findings(std::vector<Finding>& findings);

}  // namespace trueshape::checking
