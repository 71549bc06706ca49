#include "check/analysis.h"

#include <set>

#include "check/data_shapes.h"
#include "check/data_values.h"
#include "check/input_sizes.h"
#include "check/layer_settings.h"
#include "check/requirements.h"
#include "check/trace.h"
#include "core/base/fail.h"
#include "core/base/places.h"
#include "core/base/suggest.h"

namespace trueshape::checking {
namespace {

// Finding the cause of a size fault takes several lowerings, so only the first few are traced.
constexpr size_t kFaultsTraced = 8;

TensorInfo interface_of(const Port& port) {
  return {port.name, port.value.type().dtype, reported(port.value.type().shape)};
}

Report interface_of(const ModelFile& model, const Program& program) {
  Report described{.format = model.format};
  for (const Input& input : program.inputs()) described.inputs.push_back(interface_of(input));
  for (const Port& output : program.outputs()) described.outputs.push_back(interface_of(output));
  return described;
}

bool is_about_sizes(const Finding& finding) {
  return finding.severity == Severity::kError &&
         (finding.code == Code::kShapeMismatch || finding.code == Code::kWeightShape ||
          finding.code == Code::kInputShape);
}

// Blames the model's file for a finding that has no other cause.
void blame_file_by_default(const ModelFile& model, Finding& finding) {
  if (!finding.cause.empty() || finding.code == Code::kUsage) return;
  set_cause(finding, Place::Kind::kFile, model.path.string());
  if (finding.code == Code::kBadFile) finding.message.insert(0, finding.cause + ": ");
}

std::vector<Finding> explain_faults(const BoundModel& bound_model, const Program& program,
                                    std::span<const InputData> data) {
  std::vector<Finding> findings;
  std::set<std::tuple<Code, std::string, std::string>> told;  // one finding for each cause
  for (const Fault& fault : program.graph().faults()) {
    Finding finding = fault.finding;
    add_axes(finding, program, fault);
    if (is_about_sizes(finding) && findings.size() < kFaultsTraced) {
      if (finding.trace.empty()) finding.trace = trace_to(program.graph(), fault);
      const InputBlame input = blame_input_size(bound_model, program, fault, data, finding);
      if (input != InputBlame::kCertain) {
        blame_layer_setting(bound_model.model(), program, fault, input == InputBlame::kPossible,
                            finding);
      }
    }
    blame_file_by_default(bound_model.model(), finding);
    const std::string detail = finding.code == Code::kInputShape ? "" : finding.message;
    if (told.emplace(finding.code, finding.cause, detail).second) {
      findings.push_back(std::move(finding));
    }
  }
  return findings;
}

// An input of unknown rank accepts any data, so it only gets a note that checking was incomplete.
// An output whose rank is unknown for another reason gets a warning that the model is unverified.
void note_unknown_ranks(const Program& program, std::vector<Finding>& findings) {
  if (verdict_of(findings) != Verdict::kOk) return;
  for (const Input& input : program.inputs()) {
    if (!input.value.is_opaque()) continue;
    findings.push_back(lack_of_shape(input, Severity::kNote, ", so what follows it is unchecked"));
  }
  if (std::ranges::count(findings, Code::kUnknownRank, &Finding::code) > 0) return;
  for (const Port& output : program.outputs()) {
    if (!output.value.is_opaque() || verdict_of(findings) != Verdict::kOk) continue;
    findings.push_back({
        .code = Code::kUnknownRank,
        .severity = Severity::kWarning,
        .message = fmt::format("the rank of `{}` cannot be derived", output.name),
        .at = output.name,
        .cause = output.name,
    });
  }
}

Report report_on(const BoundModel& bound_model, const Program& program,
                 std::span<const InputData> data) {
  Report result = interface_of(bound_model.model(), program);
  result.findings = explain_faults(bound_model, program, data);
  note_unknown_ranks(program, result.findings);
  return result;
}

}  // namespace

Finding lack_of_shape(const Input& input, Severity severity, std::string_view consequence) {
  Finding finding{.code = Code::kUnknownRank,
                  .severity = severity,
                  .message = fmt::format("`{}` declares no shape{}", input.name, consequence),
                  .suggestions = {suggest("give {}", action::GiveShape{input.name}),
                                  suggest("{}", action::GiveInput{input.name})}};
  set_at(finding, Place::Kind::kInput, input.name);
  set_cause(finding, Place::Kind::kInput, input.name);
  return finding;
}

bool has_no_errors(const Program& program) {
  return std::ranges::none_of(program.graph().faults(), [](const Fault& fault) {
    return verdict_of({&fault.finding, 1}) == Verdict::kError;
  });
}

bool is_fixed_in(const Program& trial, const Program& before, const Fault& fault) {
  const auto is_old = [&](const Fault& found) {
    return found.finding.at != fault.finding.at &&
           std::ranges::any_of(before.graph().faults(), [&](const Fault& known) {
             return known.finding.at == found.finding.at;
           });
  };
  return std::ranges::all_of(trial.graph().faults(), [&](const Fault& found) {
    return found.finding.severity != Severity::kError || is_old(found);
  });
}

void normalize_findings(std::vector<Finding>& findings) {
  for (Finding& finding : findings) {
    if (finding.code == Code::kUnsupportedOp) finding.severity = Severity::kWarning;
  }
  std::ranges::stable_sort(findings, {}, &Finding::severity);
}

Report analyse(const BoundModel& bound_model) {
  Report result = report_on(bound_model, bound_model.declared(), {});
  result.requirements = Requirements(bound_model.declared()).statements();
  normalize_findings(result.findings);
  return result;
}

Analysis analyse(const BoundModel& bound_model, std::span<const InputData> data) {
  Analysis analysis;
  Report& result = analysis.report;
  if (std::vector<Finding> mismatches = find_shape_mismatches(bound_model, data);
      !mismatches.empty()) {
    result = analyse(bound_model);
    result.findings.insert(result.findings.begin(), mismatches.begin(), mismatches.end());
  } else {
    const Program& program = analysis.program.emplace(bound_model.lower_at(shapes_of(data)));
    result = report_on(bound_model, program, data);
    std::ranges::move(find_bad_values(program, data), std::back_inserter(result.findings));
  }
  for (const InputData& fed : data) {
    if (!fed.adjustment.empty()) result.adjustments.push_back(fed.adjustment);
  }
  normalize_findings(result.findings);
  return analysis;
}

Report report_failure(const ModelFile& model, const Error& error) {
  Report result{.format = model.format, .findings = error.findings()};
  for (Finding& finding : result.findings) blame_file_by_default(model, finding);
  normalize_findings(result.findings);
  return result;
}

}  // namespace trueshape::checking
