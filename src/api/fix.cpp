#include "trueshape/fix.h"

#include "api/file_of.h"
#include "api/verification.h"
#include "base/os.h"
#include "diagnose/analysis.h"
#include "diagnose/freed_sizes.h"
#include "repair/repairs.h"
#include "rewrite/convert.h"

namespace trueshape {
namespace {

bool has_labels(const FixOptions& options) {
  return !options.samples.labels.empty() || !options.label_shapes.empty() ||
         !options.samples.label_column.empty();
}

// The shapes are in the repaired model itself, and a rewritten one has only one signature.
Options as_repaired(const FixOptions& options, const ModelFile& repaired) {
  Options asked{.outputs = options.outputs, .scale = options.scale};
  if (repaired.graph() && repaired.graph()->meta_graphs.size() > 1) asked.tags = options.tags;
  if (repaired.graph() &&
      repaired.graph()->meta_graphs.front().signatures.contains(options.signature)) {
    asked.signature = options.signature;
  }
  return asked;
}

Report recheck(const Model& repaired, const FixOptions& options) {
  const Options asked = as_repaired(options, file_of(repaired));
  Report report = has_labels(options)
                      ? check_training(repaired, options.samples, {.loss = options.loss}, asked,
                                       options.label_shapes)
                      : repaired.check(asked, options.samples.inputs);
  if (options.target) hold_to_target(repaired, *options.target, asked, has_labels(options), report);
  for (Finding& finding : report.findings) {
    if (finding.code == Code::kTrainingMode && !options.target) {
      finding.severity = Severity::kError;
      finding.help =
          "the learnt statistics could not be found: estimate them with --calibrate DATA, or keep "
          "today's numbers with --target";
    } else if (finding.code == Code::kLabelShape && !options.changes_layers &&
               !finding.help.empty()) {
      finding.help += " (--change-layers allows that)";
    }
  }
  diagnose::settle(report.findings);
  return report;
}

// Both models get the same made-up data: of the new shapes, or else of the old ones.
void compare_outputs(const ModelFile& before, const FixOptions& options, Fix& result) {
  const ModelFile& after = file_of(*result.model);
  const Options asked = as_repaired(options, after);
  ThreadPool threads(options.threads.value_or(os::usable_cores()));
  Options old_shapes = options;
  old_shapes.shapes.clear();
  for (const Options& part : {Options(options), old_shapes}) {
    try {
      const Reference reference(diagnose::Question(before, part), threads);
      const auto [size, output] = reference.compare(
          after, {.outputs = asked.outputs, .signature = asked.signature, .tags = asked.tags});
      result.difference = size;
      if (size <= reference.tolerance() ||
          std::ranges::any_of(result.changes, &Change::changes_numbers))
        return;
      result.report.findings.insert(
          result.report.findings.begin(),
          {.code = Code::kOutputsDiffer,
           .message = fmt::format(
               "the repair was not meant to change `{}`, but it is off by {:.2g}", output, size),
           .at = output,
           .cause = before.path.string()});
      result.model.reset();
      return;
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a model in need of repair may not run
    }
  }
}

std::optional<Finding> find_unmet_shape(const ModelFile& source, const ModelFile& reshaped,
                                        const FixOptions& options) {
  const Options asked = as_repaired(options, reshaped);
  const diagnose::Question question(source, options);
  const diagnose::NewShapes shapes(
      question, reshaped,
      {.outputs = asked.outputs, .signature = asked.signature, .tags = asked.tags});
  const std::optional<Finding> limit = shapes.find_limit();
  return limit ? limit : shapes.find_wrong_batch(options.threads);
}

Fix fix_file(const ModelFile& source, const FixOptions& options) {
  Fix result;
  ModelFile model = source;
  if (model.graph()) {
    repair::repair_dropouts(model, options, result.changes);
    repair::repair_batch_norms(model, options, result.changes);
  }
  const bool is_rebatched = repair::repair_shapes(model, options, result.changes);
  if (const std::optional<Finding> unmet = find_unmet_shape(source, model, options))
    throw Error(*unmet);
  if (has_labels(options)) repair::repair_for_labels(model, options, result.changes);
  if (options.target) repair::repair_for_target(model, options, result.changes);
  const Model repaired = model_of(convert_model(model, options.format.value_or(source.format)));
  result.report = recheck(repaired, options);
  if (result.report.verdict() == Verdict::kError) return result;
  result.model = repaired;
  FixOptions compared = options;
  if (is_rebatched)
    compared.shapes = at_own_batch(diagnose::Question(source, options), options).shapes;
  compare_outputs(source, compared, result);
  return result;
}

}  // namespace

Fix fix(const Model& model, const FixOptions& options) {
  try {
    return fix_file(file_of(model), options);
  } catch (const Error& error) {
    return {diagnose::report_failure(file_of(model), error)};
  }
}

}  // namespace trueshape
