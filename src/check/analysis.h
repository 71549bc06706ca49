// Everything that can be said of a model and its data before anything runs.
#pragma once

#include "check/question.h"
#include "trueshape/report.h"

namespace trueshape::diagnose {

struct Analysis {
  Report report;
  // The model at the data's shapes, unless those do not fit its inputs.
  std::optional<Program> program;
};

// The model at its declared shapes.
Report analyse(const Question& question);

// The model at the shapes of `data`, which Question::feed gave, and the values in that data.
Analysis analyse(const Question& question, std::span<const Fed> data);

// A report with nothing but what was thrown before there could be an analysis.
Report report_failure(const ModelFile& model, const Error& error);

// The finding for an input of unknown rank. Its message ends in `consequence`.
Finding lack_of_shape(const Input& input, Severity severity, std::string_view consequence = {});

// Whether lowering found nothing that is certain to fail.
bool is_sound(const Program& program);

// Whether `trial` is rid of `fault`, which `before` has, and has no error that `before` lacks.
bool is_cured(const Program& trial, const Program& before, const Fault& fault);

// Puts errors first, and takes "error" off what is merely unsupported.
void settle(std::vector<Finding>& findings);

}  // namespace trueshape::diagnose
