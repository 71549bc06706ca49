#include "fix/fix_file.h"

#include "check/analysis.h"
#include "check/check_model.h"
#include "check/labels/check.h"
#include "check/labels/repair.h"
#include "check/samples/freed_sizes.h"
#include "check/samples/verification.h"
#include "check/targets/target_check.h"
#include "convert/convert.h"
#include "core/base/suggest.h"
#include "fix/repairs.h"
#include "frontends/tensorflow/document.h"

namespace trueshape {
namespace {

using fixing::has_labels;

// The options for checking the repaired model. It already declares the new shapes, and a rewritten
// model may have lost the source's tags and signature names.
Options as_repaired(const FixOptions& options, const ModelFile& repaired) {
  Options asked{.outputs = options.outputs, .scale = options.scale};
  const std::vector<std::vector<std::string>> graphs = repaired.document->signatures();
  if (graphs.size() > 1) asked.tags = options.tags;
  if (!graphs.empty() && std::ranges::count(graphs.front(), options.signature) > 0)
    asked.signature = options.signature;
  return asked;
}

Report check_with_labels(const ModelFile& model, const FixOptions& options, const Options& asked) {
  try {
    const train::Task task = train::make_task(model, {.loss = options.loss}, train::Pass::kTrain);
    const train::Dataset dataset =
        dataset_from_shapes(task, asked, options.samples, options.label_shapes);
    return check(task, dataset, train::Pass::kTrain);
  } catch (const Error& error) {
    return checking::report_failure(model, error);
  }
}

Report recheck(const ModelFile& repaired, const FixOptions& options) {
  const Options asked = as_repaired(options, repaired);
  Report report = has_labels(options)
                      ? check_with_labels(repaired, options, asked)
                      : checking::check_model(repaired, asked, options.samples.inputs);
  if (options.target)
    targets::add_target_findings(repaired, *options.target, asked, has_labels(options), report);
  for (Finding& finding : report.findings) {
    if (finding.code == Code::kTrainingMode && !options.target) {
      finding.severity = Severity::kError;
      finding.suggestions = {
          suggest("the learnt statistics could not be found: estimate them with {}",
                  action::SetOption{OptionId::kCalibration}),
          suggest("keep today's numbers with {}", action::SetOption{OptionId::kTarget})};
    }
    for (Suggestion& suggestion : finding.suggestions) {
      if (!options.changes_layers &&
          std::ranges::any_of(suggestion.actions, train::layer_changed_by))
        add_to(suggestion, " ({} allows that)", action::SetOption{OptionId::kChangeLayers});
    }
  }
  checking::normalize_findings(report.findings);
  return report;
}

// The user's data, if the source takes it.
checking::Sample sample_of(const checking::BoundModel& bound_model,
                           std::span<const checking::UserData> given) {
  if (given.empty()) return {};
  try {
    checking::Sample sample = bound_model.feed(given);
    return analyse(bound_model, sample).report.verdict() == Verdict::kOk ? sample
                                                                         : checking::Sample();
  } catch (const Error&) {
    return {};
  }
}

std::optional<Finding> find_unmet_shape(const ModelFile& source, const ModelFile& reshaped,
                                        const FixOptions& options) {
  const Options asked = as_repaired(options, reshaped);
  const checking::BoundModel bound_model(source, options);
  const checking::NewShapes shapes(
      bound_model, reshaped,
      {.outputs = asked.outputs, .signature = asked.signature, .tags = asked.tags});
  const std::optional<Finding> limit = shapes.find_limit();
  return limit ? limit : shapes.find_wrong_batch(options.threads);
}

// Verifies at the new shapes, or else at the old ones. Empty if the source works at neither, since
// there is then nothing to compare with.
std::optional<Verification> verify_repair(const ModelFile& source, Candidate repaired,
                                          const FixOptions& options) {
  const std::vector<checking::UserData> given = has_labels(options)
                                                    ? std::vector<checking::UserData>()
                                                    : checking::read_data(options.samples.inputs);
  std::vector<Options> parts = {options};
  if (!options.shapes.empty()) parts.emplace_back(options).shapes.clear();
  std::optional<Verification> verification;
  for (const Options& part : parts) {
    const checking::BoundModel bound_model(source, part, given);
    repaired.may_refuse = part.shapes.size() != options.shapes.size();
    if (analyse(bound_model).verdict() == Verdict::kError) continue;
    verification = verify(bound_model, repaired, options.threads, sample_of(bound_model, given));
    if (verification->difference) break;
  }
  return verification;
}

// A layers model from the tfjs converter keeps Keras's configuration. It is rewritten for
// TensorFlow.js only if that format is requested explicitly.
Converted in_format(const ModelFile& model, std::optional<Format> format) {
  const bool stays = format.value_or(model.format) == model.format;
  if (stays && format != Format::kTfjsLayersModel) return {convert_model(model, model.format)};
  return convert_model(
      model, {.format = *format, .includes_optimizer = stays ? std::optional(true) : std::nullopt});
}

}  // namespace

FixedFile fix_file(const ModelFile& source, const FixOptions& options) {
  Fix result;
  ModelFile model = source;
  if (model.as<tensorflow::Document>()) {
    fixing::repair_dropouts(model, options, result.changes);
    fixing::repair_batch_norms(model, options, result.changes);
  }
  const bool is_rebatched = fixing::repair_shapes(model, options, result.changes);
  if (const std::optional<Finding> unmet = find_unmet_shape(source, model, options))
    throw Error(*unmet);
  fixing::apply_suggestions(model, options, result.changes);
  if (options.target) fixing::repair_for_target(model, options, result.changes);
  Converted converted = in_format(model, options.format);
  ModelFile& repaired = converted.model;
  result.report = recheck(repaired, options);
  if (result.report.verdict() == Verdict::kError) return {std::move(result)};

  const Options asked = as_repaired(options, repaired);
  // A graph need not keep the order of its inputs and outputs, but conversion knows their names.
  const bool is_whole = options.outputs.empty() && options.signature.empty();
  const Candidate candidate{
      .model = repaired,
      .part = is_whole && !converted.part.feeds.empty() ? converted.part
                                                        : LowerOptions{.outputs = asked.outputs,
                                                                       .signature = asked.signature,
                                                                       .tags = asked.tags},
      .may_differ = std::ranges::any_of(result.changes, &Change::changes_numbers)};
  std::vector<Finding>& findings = result.report.findings;
  std::ranges::move(converted.notes, std::back_inserter(findings));
  FixOptions compared = options;
  if (is_rebatched)
    compared.shapes = at_own_batch(checking::BoundModel(source, options), options).shapes;
  if (std::optional<Verification> verification = verify_repair(source, candidate, compared)) {
    result.difference = verification->difference;
    // If the model was only copied, being unable to run it is not worth a warning.
    if (!result.changes.empty() || options.format || verification->difference)
      std::ranges::move(verification->findings, std::back_inserter(findings));
  }
  checking::normalize_findings(findings);
  if (result.report.verdict() == Verdict::kError) return {std::move(result)};
  return {std::move(result), std::move(repaired)};
}

}  // namespace trueshape
