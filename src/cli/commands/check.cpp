#include "cli/commands/commands.h"
#include "cli/console.h"
#include "cli/options.h"
#include "cli/outputs.h"
#include "cli/target_option.h"
#include "cli/training_options.h"
#include "core/base/fail.h"
#include "report/page.h"
#include "report/report_json.h"
#include "report/sarif.h"
#include "report/summary_text.h"

namespace trueshape::cli {
namespace {

void write_html(const Model& model, const Options& options, const Report& report,
                const std::filesystem::path& path, const std::filesystem::path& page) {
  report::write_page(report::summary_as_checked(model, options, report),
                     (path.has_filename() ? path : path.parent_path()).filename().string(), page);
}

// The outputs sorted by name, which is how scripts see a SavedModel's outputs. Each also has its
// position among the model's results.
Json outputs_by_key(const Report& report) {
  Json::Array outputs;
  for (size_t i = 0; i < report.outputs.size(); ++i)
    outputs.emplace_back(report::to_json(report.outputs[i])).member("position") = i;
  std::ranges::stable_sort(outputs, {}, [](const Json& one) { return one["name"].as_string(); });
  return outputs;
}

Report examine(const Arguments& arguments, const Model& model) {
  const std::filesystem::path page =
      result_path(arguments, "--html", {"a report's page", {".html", ".htm"}, report::is_page});
  const Options options = model_options(arguments);
  const std::optional<Target> target = target_of(arguments);
  const bool trains = arguments.has("--label-shape") || asks_about_training(arguments);
  Report report = trains ? check_training(model, samples_of(arguments), objective_of(arguments),
                                          options, shapes_of(arguments, "--label-shape"))
                         : model.check(options, data_of(arguments));
  if (target) hold_to_target(model, *target, options, trains, report);
  for (Finding& finding : report.findings) {
    const bool is_doubt =
        finding.severity == Severity::kWarning && finding.code != Code::kUnsupportedOp;
    if (is_doubt && arguments.has("--strict")) finding.severity = Severity::kError;
  }
  if (!page.empty()) write_html(model, options, report, arguments.operands[0], page);
  return report;
}

int check_as_sarif(const Arguments& arguments, const Console& console) {
  if (console.is_json()) fail(Code::kUsage, "--sarif and --json cannot both have stdout");
  Report report;
  try {
    report = examine(arguments, load_model(arguments));
  } catch (const Error& error) {
    report.findings = error.findings();
  }
  console.print(report::to_sarif(report.findings, arguments.operands[0]).dump(2) + '\n');
  return exit_status(report);
}

int check(const Arguments& arguments, Console& console) {
  if (arguments.has("--sarif")) return check_as_sarif(arguments, console);
  const Model model = load_model(arguments);
  const Report report = examine(arguments, model);
  console.show(report, stdout);
  if (!report.findings.empty()) console.print("\n");
  if (!report.outputs.empty()) console.print(report::describe_interface(report));
  console.print(fmt::format("verdict {}\n", name_of(report.verdict())));
  if (model.format() == Format::kTfjsGraphModel && model.has_signature() &&
      !arguments.has("--output"))
    return console.finish(report, {{"outputs", outputs_by_key(report)}});
  return console.finish(report);
}

}  // namespace

Command check_command() {
  return {
      "check",
      "Say whether a model will load, run and train, from shapes alone",
      {"MODEL"},
      with_model_options(with_training_options({
          kInput,
          kWeights,
          kScale,
          kTarget,
          {"--strict", "", "treat warnings as errors"},
          {"--sarif", "", "print the findings as a SARIF log"},
          {"--html", "FILE", "write a page that draws the graph and lights each finding's path"},
          kForce,
          {"--label-shape", "[NAME=]DIMS", "the shape of one output's labels, without data", true},
      })),
      check,
      {"model.h5 --input x.npy --label y.npy", "saved_model/ --target tfjs-webgl",
       "architecture.json --weights weights.h5"}};
}

}  // namespace trueshape::cli
