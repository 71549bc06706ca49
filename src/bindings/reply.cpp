#include "bindings/reply.h"

#include "report/finding_text.h"
#include "report/report_json.h"
#include "report/summary_text.h"

namespace trueshape::bindings {

Reply& Reply::with(const Report& report) {
  Json described = report::to_json(report, report::Interface::kCommand);
  std::string text;
  for (size_t i = 0; i < report.findings.size(); ++i) {
    const std::string lines = report::render(report.findings[i], report::Interface::kCommand);
    described.member("findings").as_array()[i].member("text") = lines.substr(0, lines.size() - 1);
    text += lines;
  }
  if (!text.empty()) text += '\n';
  if (!report.outputs.empty()) text += report::describe_interface(report);
  described.member("text") = fmt::format("{}verdict {}", text, name_of(report.verdict()));
  return with("report", std::move(described));
}

Reply& Reply::with(std::string_view key, Json value) {
  json.member(key) = std::move(value);
  return *this;
}

Reply Reply::refusal(const Report& report) { return Reply().with(report).with("refused", true); }

Reply Reply::judged(const Report& report, LiveModel& live) {
  if (report.verdict() != Verdict::kOk) return refusal(report);
  return live.is_news(report) ? Reply().with(report) : Reply();
}

Reply Reply::of(Prediction prediction, LiveModel& live, bool always_names) {
  Reply reply = judged(prediction.report, live);
  if (prediction.outputs.size() > 1 || always_names)
    reply.with("names", report::json_array(prediction.outputs, std::mem_fn(&NamedTensor::name)));
  for (NamedTensor& output : prediction.outputs) reply.tensors.push_back(std::move(output.tensor));
  return reply;
}

}  // namespace trueshape::bindings
