#include "check/targets/target_check.h"

#include "check/analysis.h"
#include "check/targets/checks.h"

namespace trueshape::targets {

void add_target_findings(const ModelFile& model, Target target, const Options& options, bool trains,
                         Report& report) {
  // A model with errors fails on every target, and too little of it was lowered to check further.
  if (report.verdict() == Verdict::kError) return;
  Options checked = options;
  checked.shapes.clear();
  for (const TensorInfo& input : report.inputs) {
    if (input.shape) checked.shapes.push_back({input.name, *input.shape});
  }
  std::vector<Finding> found;
  try {
    auto [findings, requirements] =
        check_target(checking::BoundModel(model, checked), target, trains);
    found = std::move(findings);
    std::ranges::move(requirements, std::back_inserter(report.requirements));
  } catch (const Error& error) {
    found = error.findings();
  }
  std::erase_if(report.findings, [&](const Finding& general) {
    return general.code == Code::kTrainingMode &&
           std::ranges::count(found, general.code, &Finding::code) > 0;
  });
  // An unknown rank becomes a warning, since the target's limits cannot be applied to that input.
  for (Finding& finding : report.findings) {
    if (finding.code == Code::kUnknownRank) finding.severity = Severity::kWarning;
  }
  report.findings.insert(report.findings.end(), found.begin(), found.end());
  checking::normalize_findings(report.findings);
}

}  // namespace trueshape::targets
