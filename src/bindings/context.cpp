#include "bindings/context.h"

#include "bindings/live_model.h"
#include "core/base/fail.h"

namespace trueshape::bindings {

LiveModel& Context::model() {
  if (!model_) model_ = handle.model();
  if (!model_) fail(Code::kUsage, "the model has been disposed of");
  return *model_;
}

std::optional<Report> Context::accept(Report report) {
  if (report.verdict() != Verdict::kOk) throw Refusal(std::move(report));
  if (!model().has_new_finding(report)) return std::nullopt;
  return report;
}

}  // namespace trueshape::bindings
