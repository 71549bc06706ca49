// The result of checking a model and its data without running anything.
#pragma once

#include "check/bound_model.h"
#include "trueshape/report.h"

namespace trueshape::checking {

struct Analysis {
  Report report;
  // The model lowered at the data's shapes. It is empty if those do not fit the model's inputs.
  std::optional<Program> program;
};

// Checks the model at its declared shapes.
Report analyse(const BoundModel& bound_model);

// Checks the model at the shapes of `data`, which comes from BoundModel::feed, and checks the
// data's values.
Analysis analyse(const BoundModel& bound_model, std::span<const InputData> data);

// Makes a report from an error that was thrown before the analysis could finish.
Report report_failure(const ModelFile& model, const Error& error);

// The finding for an input of unknown rank. Its message ends in `consequence`.
Finding lack_of_shape(const Input& input, Severity severity, std::string_view consequence = {});

// Whether lowering found nothing that is certain to fail.
bool has_no_errors(const Program& program);

// Whether `trial` no longer has `fault` of `before`, and has no new errors either.
bool is_fixed_in(const Program& trial, const Program& before, const Fault& fault);

// Downgrades `unsupported-op` findings to warnings, and sorts the errors first.
void normalize_findings(std::vector<Finding>& findings);

}  // namespace trueshape::checking
